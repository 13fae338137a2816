public class Keeps {
    static byte[][] kept = new byte[100000][];

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < kept.length; i++)
            kept[i] = new byte[1024];
        Thread.sleep(300);
    }
}
