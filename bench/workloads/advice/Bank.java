// `Bank [FUNCTION TIMES]`: a pool whose tasks end with a turn at one lock.
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Bank {
    static String[] words;
    static volatile long balance;

    static int amountOf(String function, int usual) {
        return words.length == 2 && words[0].equals(function)
            ? usual / Integer.parseInt(words[1]) : usual;
    }

    static void verify(long seed) {
        for (int i = amountOf("Bank.verify", 2_000_000); i > 0; i--)
            seed = (seed * 31 + i) % 1009;
        balance = seed;
    }

    static void commit() throws InterruptedException {
        Thread.sleep(amountOf("Bank.commit", 16));
    }

    public static void main(String[] arguments) {
        words = arguments;
        ExecutorService pool = Executors.newFixedThreadPool(2);
        for (int i = 0; i < 60; i++) {
            pool.submit(() -> {
                verify(balance);
                synchronized (Bank.class) {
                    commit();
                }
                return null;
            });
        }
        pool.shutdown();
    }
}
