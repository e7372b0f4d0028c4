import java.util.HashMap;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import pricing.Model;

/** Answers Parquet files on Spark, with a regression's jar as a function. Its arguments are the rows and the answers. */
public class SparkJar {
    public static void main(String[] arguments) {
        Dataset<Row> rows = SparkSession.builder().getOrCreate().read().parquet(arguments[0]);
        String[] names = rows.columns();
        UDF1<Row, Double> predict = row -> {
            Map<String, Object> cells = new HashMap<>();
            for (int at = 0; at < names.length; at++) cells.put(names[at], row.get(at));
            return Model.predict(cells);
        };
        rows.withColumn("prediction", functions.udf(predict, DataTypes.DoubleType).apply(functions.struct(functions.col("*"))))
                .write()
                .parquet(arguments[1]);
    }
}
