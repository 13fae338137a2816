// Times its own phases: inlined methods, JNI, code that is run only once, and a sleep.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.zip.Deflater;

public class Shares {
    static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    static long sum, earliestEnd = System.nanoTime();

    // Seldom by the CPU clock: its readings can keep a thread on a busy machine from every tick.
    static boolean lasts(long start, int milliseconds) {
        if (System.nanoTime() < earliestEnd)
            return true;
        long left = milliseconds * 1000000L - (CLOCK.getCurrentThreadCpuTime() - start);
        earliestEnd = System.nanoTime() + left;
        return left > 0;
    }

    static long mix(long value) {
        return value * value % 1000003 + 1; // the hot line
    }

    static void spin(int milliseconds) {
        for (long start = CLOCK.getCurrentThreadCpuTime(); lasts(start, milliseconds);) {
            for (int i = 0; i < 20000; i++)
                sum = mix(sum + i);
        }
    }

    static void heavy() {
        spin(400);
    }

    static class Parser {
        void parse() {
            spin(200);
        }
    }

    static void compress() {
        byte[] data = new byte[1 << 16], packed = new byte[1 << 17];
        new java.util.Random(1).nextBytes(data);
        Deflater deflater = new Deflater();
        for (long start = CLOCK.getCurrentThreadCpuTime(); lasts(start, 200); deflater.reset()) {
            deflater.setInput(data);
            deflater.finish();
            deflater.deflate(packed);
        }
    }

    static void nap() {
        try {
            Thread.sleep(200); // the sleeping line
        } catch (InterruptedException exception) {
            throw new IllegalStateException(exception);
        }
    }

    static void time(String name, Runnable phase) {
        long start = CLOCK.getCurrentThreadCpuTime();
        phase.run();
        System.out.println(name + " " + (CLOCK.getCurrentThreadCpuTime() - start) / 1e6);
    }

    public static void main(String[] arguments) throws InterruptedException {
        time("Shares.heavy", Shares::heavy);
        time("Shares$Parser.parse", new Parser()::parse);
        time("Shares.compress", Shares::compress);
        Thread sleeper = new Thread(Shares::nap, "a sleeper whose name is long, \u00e0 \u2603");
        sleeper.start();
        sleeper.join();
    }
}
