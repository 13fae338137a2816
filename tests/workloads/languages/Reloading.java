import java.nio.file.Files;
import java.nio.file.Path;

/** Loads, runs and unloads two classes of one shape in turns, so each takes the other's addresses. */
public class Reloading extends ClassLoader {
    public static class Left implements Runnable {
        static volatile long sink;

        public void run() {
            for (long end = System.nanoTime() + 50_000_000; System.nanoTime() < end;)
                for (int i = 0; i < 300; i++) sink += i;
        }
    }

    Runnable define(byte[] code) throws Exception {
        return (Runnable) defineClass(null, code, 0, code.length).getConstructor().newInstance();
    }

    static void left(byte[] code) throws Exception { new Reloading().define(code).run(); }
    static void rite(byte[] code) throws Exception { new Reloading().define(code).run(); }

    public static void main(String[] arguments) throws Exception {
        byte[] left = Files.readAllBytes(Path.of(arguments[0], "Reloading$Left.class"));
        byte[] rite = new String(left, "ISO-8859-1").replace("Left", "Rite").getBytes("ISO-8859-1");
        for (int i = 0; i < 8; i++) {
            left(left);
            System.gc();
            rite(rite);
            System.gc();
        }
    }
}
