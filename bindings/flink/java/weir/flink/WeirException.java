package weir.flink;

import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/**
 * A fault in a program, its data or its stored state. The message names the place and the cause.
 * The same rows would bring it back, so Flink fails the job rather than restarting it.
 */
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public final class WeirException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public WeirException(String message) {
    super(message);
  }
}
