/** What Kotlin's compiler makes of an inline function, once the file has been renamed to .kt. */
public class Inlined {
    static volatile long sink;
    static final String TABLE = "SMAP\nInlined_1.kt\nKotlin\n*S Kotlin\n*F\n+ 1 Inlined_1.kt\nInlined\n"
        + "+ 2 Other.kt\nOtherKt\n*L\n1#1,10:1\n40#2,2:11\n1#3:13\n*S KotlinDebug\n*F\n"
        + "+ 1 Inlined_1.kt\nInlined\n*L\n3#1:11,2\n*E\n";

    public static void main(String[] arguments) {
        for (long end = System.nanoTime() + 400_000_000; System.nanoTime() < end;) {
            for (int i = 0; i < 500; i++) sink += i; // line 10, the file's last
            for (int i = 0; i < 500; i++) sink += i; // inlined at line 3
            for (int i = 0; i < 500; i++) sink += i; // the same
            for (int i = 0; i < 500; i++) sink += i; // of no line
        }
    }
}
