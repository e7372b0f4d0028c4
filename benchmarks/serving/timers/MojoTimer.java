import hex.genmodel.MojoModel;
import hex.genmodel.easy.EasyPredictModelWrapper;
import hex.genmodel.easy.RowData;
import hex.genmodel.easy.exception.PredictException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Times one row of an H2O MOJO, from a map as H2O's guide has it. It takes the file of rows and the MOJO. */
public class MojoTimer {
    public static void main(String[] arguments) throws Exception {
        var settings = new EasyPredictModelWrapper.Config().setModel(MojoModel.load(arguments[1]));
        var model = new EasyPredictModelWrapper(settings.setConvertUnknownCategoricalLevelsToNa(true));
        List<RowData> rows = new ArrayList<>();
        for (Map<String, Object> cells : Timer.rowsIn(Path.of(arguments[0]))) {
            RowData row = new RowData();
            cells.forEach((name, value) -> { if (value != null) row.put(name, value); });
            rows.add(row);
        }
        System.out.println("mojo_seconds " + Timer.secondsOfARow(rows, row -> {
            try {
                return model.predict(row) == null ? 0 : 1;
            } catch (PredictException error) {
                throw new IllegalStateException(error);
            }
        }));
    }
}
