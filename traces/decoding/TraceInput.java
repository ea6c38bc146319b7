import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import tlc2.value.impl.BoolValue;
import tlc2.value.impl.FcnRcdValue;
import tlc2.value.impl.IntValue;
import tlc2.value.impl.RecordValue;
import tlc2.value.impl.SetEnumValue;
import tlc2.value.impl.StringValue;
import tlc2.value.impl.TupleValue;
import tlc2.value.impl.Value;
import util.UniqueString;

/**
 * The operators of TraceInput.tla. Table N is the file N.jsonl, with one value a line: compact
 * JSON without escapes, in which {"#set":[...]} is a set.
 */
public final class TraceInput {
    private static final String FOLDER = System.getProperty("pgtla.tables", ".");
    private static final Map<Integer, Table> TABLES = new ConcurrentHashMap<>();
    private static final ThreadLocal<Parser> PARSER = ThreadLocal.withInitial(Parser::new);

    public static Value Count(IntValue table) {
        return IntValue.gen(TABLES.computeIfAbsent(table.val, Table::new).count);
    }

    public static Value Item(IntValue table, IntValue i) {
        return PARSER.get().item(TABLES.computeIfAbsent(table.val, Table::new), i.val);
    }

    private static final class Table {
        private final ByteBuffer text;
        private int[] starts = new int[16];
        private int count;

        Table(int number) {
            try (FileChannel file = FileChannel.open(Path.of(FOLDER, number + ".jsonl"))) {
                text = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            for (int i = 0; i < text.limit(); i++) {
                if (text.get(i) == '\n') {
                    if (++count == starts.length) starts = Arrays.copyOf(starts, 2 * count);
                    starts[count] = i + 1;
                }
            }
        }
    }

    private static final class Parser {
        private static final int MOST_WORDS = 1024;
        private final long[] hashes = new long[MOST_WORDS];
        private final StringValue[] words = new StringValue[MOST_WORDS];
        private ByteBuffer text;
        private int at;
        private int latestIndex;
        private Value latest;

        Value item(Table table, int index) {
            if (index < 1 || index > table.count) throw new IndexOutOfBoundsException(index);
            if (text != table.text || index != latestIndex) {
                text = table.text;
                at = table.starts[index - 1];
                latest = value();
                latestIndex = index;
            }
            return latest;
        }

        private Value value() {
            switch (text.get(at)) {
                case '"': return word();
                case '[': return new TupleValue(elements());
                case '{': return text.get(at + 2) != '#' ? record() : text.get(at + 3) == 's' ? set() : map();
                case 't': at += "true".length(); return BoolValue.ValTrue;
                case 'f': at += "false".length(); return BoolValue.ValFalse;
                default: return integer();
            }
        }

        private Value integer() {
            boolean negative = text.get(at) == '-';
            int n = 0;
            for (at += negative ? 1 : 0; Character.isDigit(text.get(at)); at++) {
                n = Math.addExact(Math.multiplyExact(n, 10), text.get(at) - '0');
            }
            return IntValue.gen(negative ? -n : n);
        }

        /** There are a few dozen different ones, so a 64-bit hash tells them apart. */
        private StringValue word() {
            int start = ++at;
            long hash = 0;
            for (; text.get(at) != '"'; at++) hash = hash * 1099511628211L + text.get(at);
            int slot = Math.floorMod(Long.hashCode(hash), MOST_WORDS);
            while (words[slot] != null && hashes[slot] != hash) slot = (slot + 1) % MOST_WORDS;
            if (words[slot] == null) {
                byte[] bytes = new byte[at - start];
                text.duplicate().position(start).get(bytes);
                words[slot] = new StringValue(new String(bytes, StandardCharsets.US_ASCII));
                hashes[slot] = hash;
            }
            at++;
            return words[slot];
        }

        private Value[] elements() {
            List<Value> elements = new ArrayList<>();
            if (text.get(++at) == ']') at++;
            else do elements.add(value()); while (text.get(at++) == ',');
            return elements.toArray(new Value[0]);
        }

        private Value set() {
            at += "{\"#set\":".length();
            Value set = new SetEnumValue(elements(), false).normalize();
            at++;
            return set;
        }

        private Value map() {
            at += "{\"#map\":".length();
            Value[] pairs = elements();
            at++;
            Value[] keys = new Value[pairs.length];
            Value[] values = new Value[pairs.length];
            for (int i = 0; i < pairs.length; i++) {
                keys[i] = ((TupleValue) pairs[i]).elems[0];
                values[i] = ((TupleValue) pairs[i]).elems[1];
            }
            return new FcnRcdValue(keys, values, false).normalize();
        }

        private Value record() {
            List<UniqueString> names = new ArrayList<>();
            List<Value> values = new ArrayList<>();
            at++;
            do {
                names.add(word().val);
                at++;
                values.add(value());
            } while (text.get(at++) == ',');
            return new RecordValue(names.toArray(new UniqueString[0]), values.toArray(new Value[0]), false);
        }
    }
}
