import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * Virtual threads that sleep between bursts of work, under two callers in turns. Each function's
 * name says who calls it, as in Calls.java.
 */
public class Resumed {
    static volatile long sink;

    static void work() throws InterruptedException {
        for (long end = System.nanoTime() + 3_000_000; System.nanoTime() < end;)
            for (int i = 0; i < 2000; i++) sink += i;
    }

    /** Both callers have it in common, so no frame that is thawed with it tells them apart. */
    static void nap(int depth, boolean isA) throws InterruptedException {
        if (depth > 0) {
            nap(depth - 1, isA);
            return;
        }
        Thread.sleep(1);
        if (isA) a_a(); else b_a();
    }

    static void a_a() throws InterruptedException { work(); }
    static void b_a() throws InterruptedException { work(); }
    static void a() throws InterruptedException { nap(5, true); work(); }
    static void b() throws InterruptedException { nap(5, false); work(); }

    static Object drive() throws InterruptedException {
        for (int i = 0; i < 20; i++) {
            a();
            b();
            if (i == 10) System.gc(); // from here on, its frames lie in two chunks
        }
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        var threads = (ExecutorService)
            Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < 4; i++) threads.submit(Resumed::drive);
        threads.shutdown();
        threads.awaitTermination(1, TimeUnit.MINUTES);
        Thread.sleep(100);
    }
}
