import java.util.ArrayList;
import java.util.List;

/** The words of a chosen value: one for each part of a tuple or record. Each is a number or a hash. */
final class Words {
    static List<String> of(Object value) {
        Seq parts = value instanceof Seq || value instanceof Fn ? Fn.values(value) : Seq.EMPTY;
        if (parts.size == 0) return List.of(word(value));
        List<String> words = new ArrayList<>();
        for (int i = 0; i < parts.size; i++) words.add(word(parts.get(i)));
        if (value instanceof Fn) words.add(word(Fn.domain(value)));
        return words;
    }

    private static String word(Object value) {
        if (value instanceof Long) return value.toString();
        String text = value instanceof String ? (String) value : Json.write(value, new StringBuilder()).toString();
        return (value instanceof String ? "s" : "h") + Integer.toHexString(text.hashCode());
    }

    /** A string means the same wherever it is chosen. A number or a disjunct does not. */
    static boolean isString(String word) {
        return word.charAt(0) == 's';
    }
}
