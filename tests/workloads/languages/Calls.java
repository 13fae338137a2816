// Calls as fast as it can, for so many seconds. Each method's name says who may call it.
public class Calls {
    interface Step {
        int b_a(int n);
    }

    static class Up implements Step {
        public int b_a(int n) {
            return b_a_a(n) + 1;
        }
    }

    static class Down implements Step {
        public int b_a(int n) {
            return b_a_a(n) - 1;
        }
    }

    static class Still implements Step {
        public int b_a(int n) {
            return n;
        }
    }

    static final Step[] STEPS = {new Up(), new Down(), new Still()};
    static int[] kept = new int[64];

    static int a_a_a(int n) {
        kept = kept.clone();
        return kept[n & 63];
    }

    static int a_a(int n) {
        return a_a_a(n) + 1;
    }

    static int a_b(int n) {
        return Integer.toString(n).length();
    }

    static int a(int n) {
        return a_a(n) + a_b(n);
    }

    static int b_a_a(int n) {
        return n * n % 7;
    }

    static int b(int n) {
        return STEPS[n % 3].b_a(n);
    }

    static void drive(double seconds) {
        long rounds = 0, sum = 0;
        for (long end = System.nanoTime() + (long)(seconds * 1e9); System.nanoTime() < end;) {
            for (int n = 0; n < 1000; n++)
                sum += a(n) + b(n);
            rounds++;
        }
        System.out.println("rounds " + rounds + "\nsum " + sum);
    }

    public static void main(String[] arguments) {
        System.out.println("ready 1");
        drive(Double.parseDouble(arguments[0]));
    }
}
