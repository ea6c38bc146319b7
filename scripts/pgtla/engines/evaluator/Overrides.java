import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * The operators of Folds.tla and TraceInput.tla, which TLC too takes from Java, in traces/decoding.
 * Also Without, whose definition copies a whole table to remove one entry.
 */
final class Overrides {
    static final Set<String> NAMES =
            Set.of("Folds!Let", "Folds!FoldRange", "Folds!FoldSeq", "Folds!While", "Basics!Without",
                   "TraceInput!Count", "TraceInput!Item", "TraceInput!Keep", "TraceInput!Report");
    private static final int KEPT_FOR = 4; // folders. A piece and the next may each take two.

    private final Map<Object, Table> tables = new HashMap<>();
    private Path folder;
    /** By their tables' numbers, which are negative. The latest folder's come first. */
    private final Deque<Map<Object, Object>> kept = new ArrayDeque<>();
    private long keptCount;

    /** Table N is the file N.jsonl in this folder. */
    void readFrom(Path tablesFolder) {
        folder = tablesFolder;
        tables.clear();
        if (folder != null) kept.addFirst(new HashMap<>());
        if (kept.size() > KEPT_FOR) kept.removeLast();
    }

    private Object item(Object number, long index) {
        if ((Long) number >= 0) return table(number).item(index);
        for (Map<Object, Object> each : kept) {
            if (index == 1 && each.containsKey(number)) return each.get(number);
        }
        throw new Failure("what an earlier piece has left is gone");
    }

    private Table table(Object number) {
        Table table = tables.get(number);
        if (table == null) tables.put(number, table = new Table(folder.resolve(number + ".jsonl")));
        return table;
    }

    Code compile(String name, Code[] all) {
        switch (name) {
            case "Folds!Let": return f -> operator(all[1], f).call(all[0].eval(f));
            case "Folds!FoldRange": return f -> {
                Code.Closure step = operator(all[0], f);
                Object acc = all[1].eval(f);
                for (long i = Operators.number(all[2], f), to = Operators.number(all[3], f); i <= to; i++) acc = step.call(acc, i);
                return acc;
            };
            case "Folds!FoldSeq": return f -> {
                Code.Closure step = operator(all[0], f);
                Object acc = all[1].eval(f);
                Seq items = (Seq) all[2].eval(f);
                for (int i = 0; i < items.size; i++) acc = step.call(acc, items.get(i));
                return acc;
            };
            case "Folds!While": return f -> {
                Code.Closure test = operator(all[0], f);
                Code.Closure step = operator(all[1], f);
                Object acc = all[2].eval(f);
                while ((Boolean) test.call(acc)) acc = step.call(acc);
                return acc;
            };
            case "Basics!Without": return f -> Fn.without(all[0].eval(f), (FiniteSet) all[1].eval(f));
            case "TraceInput!Count": return f -> (long) table(all[0].eval(f)).count;
            case "TraceInput!Item": return f -> item(all[0].eval(f), Operators.number(all[1], f));
            case "TraceInput!Keep": return f -> {
                Object value = all[0].eval(f);
                kept.getFirst().put(--keptCount, value);
                return keptCount;
            };
            default: return f -> {
                System.out.println(Json.write(all[0].eval(f), new StringBuilder(Main.REPORT)));
                return true;
            };
        }
    }

    private static Code.Closure operator(Code code, Object[] frame) {
        return (Code.Closure) code.eval(frame);
    }
}
