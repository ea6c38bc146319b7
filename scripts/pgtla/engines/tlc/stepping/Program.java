import java.util.*;

/** What ModelExport wrote, as classes. A definition is translated when the JVM first calls it. */
final class Program extends ClassLoader {
    Object[] constants = new Object[1024];
    final Strictness strictness = new Strictness(this);

    private final Table table;
    private final Map<Long, Seq> definitions = new HashMap<>();
    private final Map<Object, Long> lines = new HashMap<>();
    private final Map<Long, Machine.Kept> kept = new HashMap<>();
    private final Map<String, byte[]> classes = new HashMap<>();
    private final Map<String, List<Map.Entry<String, Code.Closure>>> formulas = new HashMap<>();
    private final Map<String, Code.Closure> invariants = new HashMap<>();
    private int count;

    Program(Table table) {
        super(Program.class.getClassLoader());
        this.table = table;
        Seq names = (Seq) table.item(1);
        for (int i = 0; i < names.size; i++) lines.put(Compiler.part(names, i).get(0), (Long) Compiler.part(names, i).get(1));
    }

    /** What the config names: the variables, or the formulas of one kind. */
    Seq written(String kind) {
        return (Seq) Fn.apply(table.item(table.count), kind);
    }

    /** The formulas of one kind, each with its name. TLC takes a PROPERTY apart, so names may repeat. */
    List<Map.Entry<String, Code.Closure>> formulas(String kind) {
        return formulas.computeIfAbsent(kind, untranslated -> {
            List<Map.Entry<String, Code.Closure>> all = new ArrayList<>();
            for (int i = 0; i < written(kind).size; i++) {
                Seq pair = Compiler.part(written(kind), i);
                all.add(Map.entry((String) pair.get(0), Translator.formula(this, kind.hashCode() + i, Compiler.part(pair, 1))));
            }
            return all;
        });
    }

    /** A definition of the root module that reads one state. */
    Code.Closure invariant(String name) {
        return invariants.computeIfAbsent(name, untranslated -> Translator.formula(this, 0, Export.seq("of the state", line(name))));
    }

    Seq definition(Long line) {
        return definitions.computeIfAbsent(line, unread -> (Seq) table.item(line));
    }

    Long line(String name) {
        if (!lines.containsKey(name)) throw new Failure("the module does not define " + name);
        return lines.get(name);
    }

    Machine.Kept kept(Long line) {
        return kept.computeIfAbsent(line, unseen -> new Machine.Kept());
    }

    /** The index of a new constant. */
    int add(Object constant) {
        if (count == constants.length) constants = Arrays.copyOf(constants, 2 * count);
        constants[count] = constant;
        return count++;
    }

    void define(String name, byte[] bytes) {
        classes.put(name, bytes);
    }

    static String unitName(int index) {
        return "Unit" + index;
    }

    static String globalName(Long line) {
        return "Line" + line;
    }

    /** An instance of the class that `unitName` names. */
    Code unit(int index) {
        return constants[index] != null ? (Code) constants[index] : newUnit(index);
    }

    private Code newUnit(int index) {
        try {
            return (Code) (constants[index] = loadClass(unitName(index)).getConstructor().newInstance());
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    /** Asking the parent first for each of these classes would cost an exception. */
    @Override
    protected Class<?> loadClass(String name, boolean resolves) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) return loaded;
        if (name.matches("Line\\d+")) Translator.translate(this, Long.valueOf(name.substring("Line".length())));
        byte[] bytes = classes.remove(name);
        return bytes == null ? super.loadClass(name, resolves) : defineClass(name, bytes, 0, bytes.length);
    }
}
