package weir.flink.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.functions.sink.filesystem.OutputFileConfig;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;

/** Writes lines under a header. A file appears when the checkpoint that ends it is complete. */
record CsvSink(String header) implements BulkWriter.Factory<String> {
  FileSink<String> in(Path folder) {
    return FileSink.forBulkFormat(folder, this)
        .withBucketAssigner(new BasePathBucketAssigner<>())
        .withOutputFileConfig(OutputFileConfig.builder().withPartSuffix(".csv").build())
        .build();
  }

  @Override
  public BulkWriter<String> create(FSDataOutputStream file) throws IOException {
    Writer out = new BufferedWriter(new OutputStreamWriter(file, UTF_8));
    out.append(header).append('\n');
    return new BulkWriter<>() {
      @Override
      public void addElement(String line) throws IOException {
        out.append(line).append('\n');
      }

      @Override
      public void flush() throws IOException {
        out.flush();
      }

      @Override
      public void finish() throws IOException {
        out.flush();
      }
    };
  }
}
