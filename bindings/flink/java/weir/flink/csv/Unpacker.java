package weir.flink.csv;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import org.apache.commons.compress.compressors.CompressorException;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.apache.commons.io.FilenameUtils;

/** Unpacks a file by its name. Flink's own decompressors may stop after the first stream. */
final class Unpacker {
  private static final Map<String, String> FORMATS = Map.of(
      "gz", CompressorStreamFactory.GZIP,
      "gzip", CompressorStreamFactory.GZIP,
      "bz2", CompressorStreamFactory.BZIP2,
      "deflate", CompressorStreamFactory.DEFLATE,
      "xz", CompressorStreamFactory.XZ,
      "zst", CompressorStreamFactory.ZSTANDARD);

  private Unpacker() {}

  static InputStream open(String name, InputStream bytes) throws IOException {
    String format = FORMATS.get(FilenameUtils.getExtension(name));
    if (format == null) return bytes;
    try {
      boolean allStreams = true;
      return new CompressorStreamFactory(allStreams)
          .createCompressorInputStream(format, new BufferedInputStream(bytes));
    } catch (CompressorException error) {
      if (error.getCause() instanceof IOException cause) throw cause;
      throw new IOException(error.getMessage(), error); // Flink lacks the format's library.
    }
  }
}
