import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToDoubleFunction;
import student.Model;

/** Times one row of a jar, and calls it from many threads. It takes a file of rows, and a number of such calls. */
public class Timer {
    static final int N_THREADS = 8;
    static double sink;

    public static void main(String[] arguments) throws Exception {
        List<Map<String, Object>> rows = rowsIn(Path.of(arguments[0]));
        System.out.println("java_seconds " + secondsOfARow(rows, row -> Model.predict(row).hashCode()));
        int nCalls = Integer.parseInt(arguments[1]);
        if (nCalls == 0) return;
        long nWrong = inThreads(rows, nCalls / 10);
        long before = residentKilobytes();
        System.out.println("n_wrong " + (nWrong + inThreads(rows, nCalls)));
        System.out.println("kilobytes_before " + before + "\nkilobytes_after " + residentKilobytes());
    }

    /** The file's first line has the names, and its second says which columns are numbers. Tabs part the cells. */
    static List<Map<String, Object>> rowsIn(Path file) throws Exception {
        List<String> lines = Files.readAllLines(file);
        String[] names = lines.get(0).split("\t"), inputs = lines.get(1).split("\t");
        List<Map<String, Object>> rows = new ArrayList<>();
        for (String line : lines.subList(2, lines.size())) {
            String[] cells = line.split("\t", -1);
            Map<String, Object> row = new HashMap<>();
            for (int at = 0; at < names.length; at++) {
                Object value = cells[at].isEmpty() ? null : inputs[at].equals("numbers") ? (Object) Double.valueOf(cells[at]) : cells[at];
                row.put(names[at].intern(), value);
            }
            rows.add(row);
        }
        return rows;
    }

    /** The least of many passes, so the first ones let the JIT compile. */
    static <Row> double secondsOfARow(List<Row> rows, ToDoubleFunction<Row> answer) {
        long least = Long.MAX_VALUE;
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) {
            long started = System.nanoTime();
            for (Row row : rows) sink += answer.applyAsDouble(row);
            least = Math.min(least, System.nanoTime() - started);
        }
        return least / 1e9 / rows.size();
    }

    /** Returns the number of answers that differ from those of one thread. */
    static long inThreads(List<Map<String, Object>> rows, int nCalls) throws Exception {
        Object[] expected = rows.stream().map(Model::predict).toArray();
        AtomicLong nWrong = new AtomicLong();
        List<Thread> threads = new ArrayList<>();
        for (int number = 0; number < N_THREADS; number++) {
            int first = number;
            threads.add(new Thread(() -> {
                long nRight = 0;
                try {
                    for (int call = first; call < nCalls; call += N_THREADS) {
                        if (Model.predict(rows.get(call % rows.size())).equals(expected[call % rows.size()])) nRight++;
                    }
                } finally {
                    nWrong.addAndGet(nCalls / N_THREADS - nRight);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        return nWrong.get();
    }

    static long residentKilobytes() throws Exception {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(one -> one.startsWith("VmRSS")).findFirst().get();
        return Long.parseLong(line.replaceAll("\\D", ""));
    }
}
