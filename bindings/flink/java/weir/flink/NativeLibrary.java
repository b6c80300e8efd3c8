package weir.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.util.FileUtils;

/** Loads the libraries that the jar holds. */
final class NativeLibrary {
  private NativeLibrary() {}

  /** From a folder of its own, since each job has a class loader and no two may load one file. */
  static void load() {
    try {
      Path folder = Files.createTempDirectory("weir-flink");
      try {
        for (String name : names()) {
          try (InputStream library = open(name)) {
            Files.copy(library, folder.resolve(name));
          }
        }
        System.load(folder.resolve("libweir-flink.so").toString());
      } finally {
        FileUtils.deleteDirectoryQuietly(folder.toFile());
      }
    } catch (IOException error) {
      throw new UncheckedIOException("cannot unpack weir's library into java.io.tmpdir", error);
    } catch (UnsatisfiedLinkError error) {
      throw new UnsatisfiedLinkError(error.getMessage() + ". Build the jar on the processor and "
          + "Linux release that the cluster has, and let java.io.tmpdir allow execution.");
    }
  }

  private static List<String> names() throws IOException {
    try (InputStream index = open("index")) {
      return new String(index.readAllBytes(), UTF_8).lines().toList();
    }
  }

  private static InputStream open(String name) throws IOException {
    InputStream resource = NativeLibrary.class.getResourceAsStream("native/" + name);
    if (resource == null) throw new IOException("the jar lacks weir/flink/native/" + name);
    return resource;
  }
}
