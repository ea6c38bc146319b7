import java.util.HashMap;
import java.util.Map;

/** Turns what Export wrote into Code. It finds each name's slot here, where TLC searches at each use. */
final class Compiler {
    private final Table program;
    private final Overrides overrides;
    private final Map<Object, Long> lines = new HashMap<>();
    private final Map<Long, Definition> globals = new HashMap<>();

    Compiler(Table program, Overrides overrides) {
        this.program = program;
        this.overrides = overrides;
        Seq names = (Seq) program.item(1);
        for (int i = 0; i < names.size; i++) lines.put(part(names, i).get(0), (Long) part(names, i).get(1));
    }

    /** A config's `name = value`. */
    void assign(String name, Object value) {
        globals.put(line(name), new Definition(seq(name, Seq.EMPTY, seq("value", value)), null));
    }

    /** A config's `name <- other`. */
    void replace(String name, String other) {
        globals.put(line(name), new Definition((Seq) program.item(line(other)), null));
    }

    /** The value of one of the module's operators. */
    Object call(String name, Object argument) {
        for (Definition each : globals.values()) each.value = null; // The tables may be other ones.
        return compile(seq("global", line(name), seq(seq("value", argument))), new Scope(null)).eval(null);
    }

    private Long line(String name) {
        if (!lines.containsKey(name)) throw new Failure("the module does not define " + name);
        return lines.get(name);
    }

    /** The names in one frame. */
    static final class Scope {
        private final Scope outer;
        private final Map<Object, Local> locals = new HashMap<>();
        private int slots = 1;

        Scope(Scope outer) {
            this.outer = outer;
        }

        int bind(Object number) {
            locals.put(number, new Local(slots));
            return slots++;
        }
    }

    /** A parameter, a bound variable, or a definition of a LET. */
    private static final class Local {
        private final int slot;
        private Code value;
        private Definition operator;

        Local(int slot) {
            this.slot = slot;
        }
    }

    /** An operator with a frame of its own. */
    private final class Definition {
        private final Seq written;
        private final Scope outer;
        private Code body;
        private int slots;
        private Object value; // of a global without parameters

        Definition(Seq written, Scope outer) {
            this.written = written;
            this.outer = outer;
        }

        Definition compiled() {
            Scope scope = new Scope(outer);
            for (int i = 0; i < part(written, 1).size; i++) scope.bind(part(written, 1).get(i));
            body = compile(part(written, 2), scope);
            slots = scope.slots;
            return this;
        }

        Object call(Object[] home, Code[] arguments, Object[] caller) {
            if (body == null) compiled();
            Object[] frame = new Object[slots];
            frame[0] = home;
            for (int i = 0; i < arguments.length; i++) frame[i + 1] = arguments[i].eval(caller);
            try {
                return body.eval(frame);
            } catch (RuntimeException error) {
                throw outer == null ? Failure.within((String) written.get(0), error) : error;
            }
        }
    }

    Code compile(Seq node, Scope scope) {
        Object first = node.get(1);
        switch ((String) node.get(0)) {
            case "value": return frame -> first;
            case "local": return local(first, part(node, 2), scope);
            case "global": return global((Long) first, part(node, 2), scope);
            case "let": return let(part(node, 1), part(node, 2), scope);
            case "bind": return Bindings.compile(this, node, scope);
            case "standard": return Structures.compile(this, (String) first, part(node, 2), scope);
            case "lambda":
                Definition lambda = new Definition(node, scope).compiled();
                return frame -> new Code.Closure(lambda.body, lambda.slots, frame);
            default: return unsupported(first);
        }
    }

    Code[] compileAll(Seq nodes, Scope scope) {
        Code[] all = new Code[nodes.size];
        for (int i = 0; i < all.length; i++) all[i] = compile(part(nodes, i), scope);
        return all;
    }

    /** It fails only if it is reached. */
    static Code unsupported(Object what) {
        return frame -> {
            throw Failure.unsupported(what);
        };
    }

    private Code global(Long line, Seq arguments, Scope scope) {
        Definition definition = globals.computeIfAbsent(line, key -> new Definition((Seq) program.item(key), null));
        String name = (String) definition.written.get(0);
        if (Overrides.NAMES.contains(name)) return overrides.compile(name, compileAll(arguments, scope));
        Code[] passed = passing(arguments, scope);
        if (passed.length > 0) return frame -> definition.call(null, passed, frame);
        return frame -> definition.value != null ? definition.value : (definition.value = definition.call(null, passed, frame));
    }

    private Code local(Object number, Seq arguments, Scope scope) {
        int depth = depthOf(number, scope);
        Local local = find(number, scope);
        int slot = local.slot;
        Code[] passed = passing(arguments, scope);
        if (local.operator != null) return frame -> local.operator.call(up(frame, depth), passed, frame);
        if (local.value != null) {
            return frame -> {
                Object[] home = up(frame, depth);
                return home[slot] != null ? home[slot] : (home[slot] = local.value.eval(home));
            };
        }
        if (passed.length == 0) return depth == 0 ? frame -> forced(frame, slot) : frame -> forced(up(frame, depth), slot);
        return frame -> {
            Code.Closure operator = (Code.Closure) up(frame, depth)[slot];
            Object[] callee = operator.newFrame();
            for (int i = 0; i < passed.length; i++) callee[i + 1] = passed[i].eval(frame);
            return operator.run(callee);
        };
    }

    /** Code that gives each argument as it is put in its slot, which is mostly not yet evaluated. */
    private Code[] passing(Seq arguments, Scope scope) {
        Code[] passed = compileAll(arguments, scope);
        for (int i = 0; i < passed.length; i++) {
            Seq node = part(arguments, i);
            Code code = passed[i];
            if (node.get(0) == "local" && part(node, 2).size == 0) {
                int depth = depthOf(node.get(1), scope);
                int slot = find(node.get(1), scope).slot;
                passed[i] = frame -> {
                    Object held = up(frame, depth)[slot];
                    return held != null ? held : new Code.Deferred(code, frame);
                };
            } else if (node.get(0) != "value" && node.get(0) != "lambda") {
                passed[i] = frame -> new Code.Deferred(code, frame);
            }
        }
        return passed;
    }

    /** A LET's values are evaluated when first needed, and anew each time that the LET is reached. */
    private Code let(Seq definitions, Seq expression, Scope scope) {
        int from = scope.slots;
        for (int i = 0; i < definitions.size; i++) {
            Seq written = part(definitions, i);
            scope.bind(written.get(0));
            Local local = find(written.get(0), scope);
            if (part(written, 1).size > 0) local.operator = new Definition(written, scope);
            else local.value = unsupported("a LET whose value is its own");
        }
        int to = scope.slots;
        for (int i = 0; i < definitions.size; i++) {
            Local local = find(part(definitions, i).get(0), scope);
            if (local.operator != null) local.operator.compiled();
            else local.value = compile(part(part(definitions, i), 2), scope);
        }
        Code body = compile(expression, scope);
        return frame -> {
            for (int slot = from; slot < to; slot++) frame[slot] = null;
            return body.eval(frame);
        };
    }

    /** Compiles an EXCEPT's new value, in which @ is `slot`. */
    Code compileWithAt(Seq node, Scope scope, int slot) {
        Local outer = scope.locals.put(Export.AT, new Local(slot));
        Code code = compile(node, scope);
        scope.locals.compute(Export.AT, (key, own) -> outer);
        return code;
    }

    private static int depthOf(Object number, Scope scope) {
        return scope.locals.containsKey(number) ? 0 : 1 + depthOf(number, scope.outer);
    }

    private static Local find(Object number, Scope scope) {
        return scope.locals.containsKey(number) ? scope.locals.get(number) : find(number, scope.outer);
    }

    private static Object[] up(Object[] frame, int depth) {
        for (int i = 0; i < depth; i++) frame = (Object[]) frame[0];
        return frame;
    }

    private static Object forced(Object[] frame, int slot) {
        Object held = frame[slot];
        return held instanceof Code.Deferred ? (frame[slot] = ((Code.Deferred) held).value()) : held;
    }

    static Seq part(Seq node, int index) {
        return (Seq) node.get(index);
    }

    private static Seq seq(Object... items) {
        return Seq.of(items);
    }
}
