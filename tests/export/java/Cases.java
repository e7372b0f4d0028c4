import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Answers each line's row with the model loaded afresh. A cell is a name, a type and a text, with the texts in Base64. */
public class Cases {
    public static void main(String[] arguments) throws Exception {
        List<String> warnings = new ArrayList<>();
        Logger logger = Logger.getLogger("student.Model");
        logger.addHandler(new Handler() {
            public void publish(LogRecord record) { warnings.add(record.getMessage()); }
            public void flush() {}
            public void close() {}
        });
        for (String line : Files.readAllLines(Path.of(arguments[1]))) {
            Map<String, Object> row = new HashMap<>();
            for (String cell : line.split(" ")) {
                String[] parts = cell.split(",", -1);
                row.put(decoded(parts[0]), valueOf(parts[1], decoded(parts[2])));
            }
            warnings.clear();
            try (URLClassLoader loader = new URLClassLoader(new URL[] {Path.of(arguments[0]).toUri().toURL()})) {
                Object answer = loader.loadClass("student.Model").getMethod("predict", Map.class).invoke(null, row);
                System.out.println(answer + "\t" + String.join("\t", warnings));
            } catch (java.lang.reflect.InvocationTargetException error) {
                System.out.println(((IllegalArgumentException) error.getCause()).getMessage().replaceAll("\\s", " "));
            }
        }
    }

    static String decoded(String text) {
        return new String(Base64.getDecoder().decode(text), StandardCharsets.UTF_8);
    }

    static Object valueOf(String type, String text) throws Exception {
        if (type.equals("null")) return null;
        if (type.equals("String")) return text;
        if (type.equals("surrogate")) return "\ud800";
        if (type.equals("list")) return List.of(text);
        Class<?> kind = Class.forName(type.contains(".") ? type : "java.lang." + type);
        if (type.startsWith("java.math")) return kind.getConstructor(String.class).newInstance(text);
        if (type.startsWith("java.time")) return kind.getMethod("parse", CharSequence.class).invoke(null, text);
        return kind.getMethod("valueOf", String.class).invoke(null, text);
    }
}
