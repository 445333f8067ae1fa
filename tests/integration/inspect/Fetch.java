import java.net.URL;
import java.net.URLConnection;

/** Fetch URL...: prints each page. The first request has $TOKEN. */
public class Fetch {
    public static void main(String[] urls) throws Exception {
        for (int i = 0; i < urls.length; i++) {
            URLConnection connection = new URL(urls[i]).openConnection();
            if (i == 0) {
                connection.setRequestProperty("Authorization", "Bearer " + System.getenv("TOKEN"));
            }
            connection.getInputStream().transferTo(System.out);
        }
    }
}
