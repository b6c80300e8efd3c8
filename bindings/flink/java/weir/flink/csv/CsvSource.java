package weir.flink.csv;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.assigners.FileSplitAssigner;
import org.apache.flink.connector.file.src.enumerate.NonSplittingRecursiveEnumerator;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.connector.file.src.util.IteratorResultIterator;
import org.apache.flink.core.fs.Path;
import weir.flink.WeirException;

/**
 * Reads files whole and in the order of their names, which with one reader keeps each key's rows in
 * order. A checkpoint holds the count of a file's rows that have been read.
 */
record CsvSource(Table table) implements BulkFormat<CsvRow, FileSourceSplit> {
  private static final int BATCH_ROWS = 1024;
  private static final Duration WATCH_EVERY = Duration.ofMillis(500);
  private static final Comparator<FileSourceSplit> BY_NAME =
      Comparator.comparing(split -> split.path().toString());

  static List<Path> files(Path input) throws IOException {
    if (!input.getFileSystem().exists(input)) throw new WeirException("there is no " + input);
    return new NonSplittingRecursiveEnumerator().enumerateSplits(new Path[] {input}, 1).stream()
        .sorted(BY_NAME).map(FileSourceSplit::path).toList();
  }

  FileSource<CsvRow> of(Path input, boolean watch) {
    var source = FileSource.forBulkFileFormat(this, input).setSplitAssigner(InOrder::new);
    return (watch ? source.monitorContinuously(WATCH_EVERY) : source).build();
  }

  @Override
  public Reader<CsvRow> createReader(Configuration config, FileSourceSplit split)
      throws IOException {
    return restoreReader(config, split);
  }

  @Override
  public Reader<CsvRow> restoreReader(Configuration config, FileSourceSplit split)
      throws IOException {
    long done =
        split.getReaderPosition().map(CheckpointedPosition::getRecordsAfterOffset).orElse(0L);
    return new Rows(table, split.path(), done);
  }

  @Override
  public boolean isSplittable() {
    return false;
  }

  @Override
  public TypeInformation<CsvRow> getProducedType() {
    return Types.POJO(CsvRow.class);
  }

  private static final class Rows implements Reader<CsvRow> {
    private final Table table;
    private final Path path;
    private final CsvFile file;
    private RowParser parser;
    private long done;

    Rows(Table table, Path path, long done) throws IOException {
      this.table = table;
      this.path = path;
      this.done = done;
      file = new CsvFile(path, table.dialect());
    }

    @Override
    public RecordIterator<CsvRow> readBatch() throws IOException {
      if (parser == null) {
        for (long i = 0; i < done; i++) {
          if (file.next() == null) throw file.error("the file has lost rows since the checkpoint");
        }
        if (file.header().isEmpty()) return null;
        parser = new RowParser(table, file, path.getName());
      }
      List<CsvRow> rows = new ArrayList<>(BATCH_ROWS);
      for (List<String> cells; rows.size() < BATCH_ROWS && (cells = file.next()) != null; ) {
        rows.add(parser.parse(cells));
      }
      if (rows.isEmpty()) return null;
      var batch =
          new IteratorResultIterator<>(rows.iterator(), CheckpointedPosition.NO_OFFSET, done);
      done += rows.size();
      return batch;
    }

    @Override
    public void close() throws IOException {
      file.close();
    }
  }

  private static final class InOrder implements FileSplitAssigner {
    private final Queue<FileSourceSplit> waiting = new PriorityQueue<>(BY_NAME);

    InOrder(Collection<FileSourceSplit> splits) {
      waiting.addAll(splits);
    }

    @Override
    public Optional<FileSourceSplit> getNext(String host) {
      return Optional.ofNullable(waiting.poll());
    }

    @Override
    public void addSplits(Collection<FileSourceSplit> splits) {
      waiting.addAll(splits);
    }

    @Override
    public Collection<FileSourceSplit> remainingSplits() {
      return new ArrayList<>(waiting);
    }
  }
}
