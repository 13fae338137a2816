import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Three threads that hang, beside a pool without work. No name here tells which is which. */
public class Standstill {
    static final Object left = new Object(), right = new Object();
    static final ReentrantLock books = new ReentrantLock();
    static final CountDownLatch ready = new CountDownLatch(2);

    static void meet() {
        ready.countDown();
        try {
            ready.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void credit() {
        synchronized (left) {
            meet();
            synchronized (right) {}
        }
    }

    static void debit() {
        synchronized (right) {
            meet();
            synchronized (left) {}
        }
    }

    static void audit() {
        books.lock();
    }

    public static void main(String[] arguments) throws InterruptedException {
        books.lock();
        Executors.newFixedThreadPool(1).execute(() -> {});
        new Thread(Standstill::credit).start();
        new Thread(Standstill::debit).start();
        new Thread(Standstill::audit).start();
        Thread.sleep(1500);
        System.exit(0);
    }
}
