// Spends its time in `burn`. Once that is compiled, has the JVM write its map as `jcmd` would.
import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

public class Spin {
    static volatile long sink;

    static void burn(int rounds) {
        long sum = sink;
        for (int i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003;
        sink = sum;
    }

    static void serve(int requests) {
        for (int i = 0; i < requests; i++) burn(1000);
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 2000; i++) serve(10);
        ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"), "compilerPerfmap", null, null);
        System.out.println("ready");
        while (true) serve(1000);
    }
}
