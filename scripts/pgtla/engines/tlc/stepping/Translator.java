import java.util.*;
import java.util.function.Consumer;
import java.util.function.IntConsumer;

/**
 * Turns a definition that ModelExport wrote into bytecode, which runs several times as fast as the
 * evaluator's Compiler. As there, each call has a frame with a slot for each local name. An instance
 * writes one method: an operator, a LET's value, a deferred argument or a LAMBDA.
 */
final class Translator {
    private static final Map<String, String> TESTS = Map.of("=", "equal", "<", "less", ">", "greater", "\\in", "in");
    private static final Map<String, String> OPPOSITES = Map.of("/=", "=", "\\geq", "<", "\\leq", ">", "\\notin", "\\in");
    private static final Set<String> CONNECTIVES = Set.of("\\lnot", "\\land", "$ConjList", "\\lor", "$DisjList", "=>");
    private static final Map<String, String> HELPED =
            Map.of("+", "plus", "-", "minus", "..", "interval", "$FcnApply", "apply", "DOMAIN", "domain", "Len", "length");

    /** The names in one frame. */
    private static final class Scope {
        final Scope outer;
        final Map<Object, Local> locals = new HashMap<>();
        final Bytecode.Label slots = new Bytecode.Label();

        Scope(Scope outer) {
            this.outer = outer;
            slots.value = 1;
        }

        Local bind(Object number) {
            Local local = new Local();
            local.home = this;
            local.slot = slots.value++;
            locals.put(number, local);
            return local;
        }

        Local find(Object number) {
            return locals.containsKey(number) ? locals.get(number) : outer.find(number);
        }
    }

    private static final class Local {
        Scope home;
        int slot;
        Seq definition; // of a LET
        String unit; // that evaluates it
    }

    private final Program program;
    private final int[] nextNumber; // for a test's outcome or a field's access; the same in any order of translation
    private final Scope scope;
    private final Bytecode code;
    private int frame; // the JVM's variable for it

    private Translator(Program program, int[] nextNumber, Scope scope, int parameters) {
        this.program = program;
        this.nextNumber = nextNumber;
        this.scope = scope;
        code = new Bytecode(parameters);
        frame = parameters - 1;
    }

    static void translate(Program program, Long line) {
        int[] first = {line.intValue() * 7919};
        new Translator(program, first, null, 0).defineOperator(Program.globalName(line), program.definition(line));
    }

    /** A formula of the config, which is the `number`th. */
    static Code.Closure formula(Program program, int number, Seq body) {
        Scope own = new Scope(null);
        int unit = new Translator(program, new int[] {-number * 7919}, null, 0).defineUnit(own, body);
        return new Code.Closure(program.unit(unit), own.slots.value, null);
    }

    // Methods.

    private void defineOperator(String name, Seq definition) {
        Seq parameters = part(definition, 1);
        Translator callee = new Translator(program, nextNumber, new Scope(scope), parameters.size + 1);
        for (int i = 0; i < parameters.size; i++) callee.scope.bind(parameters.get(i));
        callee.code.push(callee.scope.slots).newArray();
        callee.fill(parameters.size + 1, i -> callee.code.op(Bytecode.ALOAD, i));
        callee.frame = callee.code.stored(Bytecode.ASTORE);
        callee.value(part(definition, 2));
        program.define(name, callee.code.finished(name, true, parameters.size));
    }

    private void defineLetValue(Local local) {
        Translator callee = new Translator(program, nextNumber, scope, 1);
        callee.value(part(local.definition, 2));
        callee.frame(scope).push(local.slot).help("put");
        program.define(local.unit, callee.code.finished(local.unit, true, 0));
    }

    private int defineUnit(Scope own, Seq body) {
        int unit = program.add(null);
        Translator callee = new Translator(program, nextNumber, own, 2);
        callee.value(body);
        program.define(Program.unitName(unit), callee.code.finished(Program.unitName(unit), false, 0));
        return unit;
    }

    // Expressions. Each leaves its value on the stack.

    private void value(Seq node) {
        Object first = node.get(1);
        if (isTest(node)) {
            choice(otherwise -> jump(node, false, otherwise), () -> code.push(1).help("truth"), () -> code.push(0).help("truth"));
            return;
        }
        switch ((String) node.get(0)) {
            case "value": constant(first); break;
            case "local": local(scope.find(first), part(node, 2)); break;
            case "global": global((Long) first, part(node, 2)); break;
            case "of the state": kept((Long) first, 1); break;
            case "of the step": code.op(Bytecode.ACONST_NULL).run(Program.globalName((Long) first), 0); break;
            case "variable": code.push(number(first)).push(number(node.get(2))).help("variable"); break;
            case "primed": code.help("prime"); helped(Seq.single(first), "unprime"); break;
            case "lambda": lambda(node); break;
            case "let": let(part(node, 1), part(node, 2)); break;
            case "bind": collection(node); break;
            case "standard": standard((String) first, part(node, 2)); break;
            default: code.push("it cannot evaluate " + first).help("fail");
        }
    }

    private void local(Local local, Seq arguments) {
        if (local.definition != null && arguments.size > 0) {
            frame(local.home);
            call(local.unit, local.definition, arguments);
        } else if (local.definition != null) {
            slot(local);
            ifNull(() -> frame(local.home).run(local.unit, 0));
        } else if (arguments.size > 0) {
            slot(local);
            array(arguments.size, i -> argument(part(arguments, i))).help("called");
        } else {
            slot(local).help("forced");
        }
    }

    private void global(Long line, Seq arguments) {
        Seq definition = program.definition(line);
        if (Overrides.NAMES.contains(definition.get(0))) {
            evaluated(new Overrides().compile((String) definition.get(0), Builtins.readers(arguments.size)), arguments);
        } else if (arguments.size == 0) {
            kept(line, 0);
        } else {
            code.op(Bytecode.ACONST_NULL);
            call(Program.globalName(line), definition, arguments);
        }
    }

    private void kept(Long line, int isOfState) {
        constant(program.kept(line)).push(isOfState).help("kept");
        ifNull(() -> {
            code.op(Bytecode.ACONST_NULL).run(Program.globalName(line), 0);
            constant(program.kept(line)).push(isOfState).help("keep");
        });
    }

    private void call(String unit, Seq definition, Seq arguments) {
        for (int i = 0; i < arguments.size; i++) {
            if (program.strictness.needs(definition, i)) value(part(arguments, i));
            else argument(part(arguments, i));
        }
        code.run(unit, arguments.size);
    }

    /** As it is put in its slot, which is mostly not yet evaluated. */
    private void argument(Seq node) {
        Runnable defer = () -> frame(scope).push(defineUnit(scope, node)).help("deferred");
        if (node.get(0) == "value" || node.get(0) == "lambda") {
            value(node);
        } else if (node.get(0) == "local" && part(node, 2).size == 0) {
            slot(scope.find(node.get(1)));
            if (scope.find(node.get(1)).definition != null) ifNull(defer);
        } else {
            defer.run();
        }
    }

    private void lambda(Seq node) {
        Scope own = new Scope(scope);
        for (int i = 0; i < part(node, 1).size; i++) own.bind(part(node, 1).get(i));
        frame(scope).push(defineUnit(own, part(node, 2))).push(own.slots).help("closure");
    }

    /** A LET's values are evaluated when first needed, and anew each time that the LET is reached. */
    private void let(Seq definitions, Seq body) {
        program.strictness.learn(definitions);
        List<Local> locals = new ArrayList<>();
        for (int i = 0; i < definitions.size; i++) {
            Local local = scope.bind(part(definitions, i).get(0));
            local.definition = part(definitions, i);
            local.unit = Program.unitName(program.add(null));
            locals.add(local);
        }
        for (Local local : locals) {
            frame(scope).push(local.slot).op(Bytecode.ACONST_NULL).op(Bytecode.AASTORE);
            if (part(local.definition, 1).size > 0) defineOperator(local.unit, local.definition);
            else defineLetValue(local);
        }
        value(body);
    }

    private void standard(String name, Seq parts) {
        switch (name) {
            case "$IfThenElse": cases(List.of(part(parts, 0), part(parts, 1)), () -> value(part(parts, 2))); break;
            case "$Case":
                List<Seq> arms = new ArrayList<>();
                for (int i = 0; i < parts.size; i++) arms.addAll(List.of(side(parts, i, 0), side(parts, i, 1)));
                cases(arms, () -> code.push("no guard of a CASE is true").help("fail"));
                break;
            case "$RcdSelect": value(part(parts, 0)); field(part(parts, 1)).help("field"); break;
            case "$RcdConstructor": record(parts); break;
            case "$Except":
                value(part(parts, 0));
                for (int i = 1; i < parts.size; i++) except(part(side(parts, i, 0), 2), side(parts, i, 1));
                break;
            default:
                Object literal = Builtins.literal(name, parts);
                if (literal != null) constant(literal);
                else if (HELPED.containsKey(name)) helped(parts, HELPED.get(name));
                else evaluated(Builtins.compile(name, parts.size), parts);
        }
    }

    /** Guards and values, in turn. */
    private void cases(List<Seq> arms, Runnable otherwise) {
        if (arms.isEmpty()) {
            outcome();
            otherwise.run();
            return;
        }
        choice(next -> jump(arms.get(0), false, next), () -> { outcome(); value(arms.get(1)); }, () -> cases(arms.subList(2, arms.size()), otherwise));
    }

    private void record(Seq pairs) {
        SortedMap<Object, Seq> fields = new TreeMap<>(Values::compare);
        for (int i = 0; i < pairs.size; i++) fields.put(side(pairs, i, 0).get(1), side(pairs, i, 1));
        Seq names = Seq.of(fields.keySet().toArray());
        constant(names);
        array(names.size, i -> value(fields.get(names.get(i)))).help("record");
    }

    /** Changes the value on the stack. A path that leaves a function's domain changes nothing. */
    private void except(Seq path, Seq changed) {
        if (path.size == 0) {
            Local outer = scope.locals.get(Export.AT);
            frame(scope).push(scope.bind(Export.AT).slot).help("put").op(Bytecode.POP);
            value(changed);
            scope.locals.compute(Export.AT, (at, own) -> outer);
            return;
        }
        int old = code.op(Bytecode.DUP).stored(Bytecode.ASTORE);
        Seq key = part(path, 0);
        if (key.get(0) == "value" && key.get(1) instanceof String) field(key).help("indexOfField");
        else helped(Seq.single(key), "indexOf");
        int index = code.stored(Bytecode.ISTORE);
        choice(outside -> code.op(Bytecode.ILOAD, index).jump(Bytecode.IFLT, outside), () -> {
            code.op(Bytecode.ALOAD, old).op(Bytecode.ILOAD, index).help("at");
            except(path.slice(1, path.size), changed);
            code.op(Bytecode.ALOAD, old).op(Bytecode.ILOAD, index).help("with");
        }, () -> code.op(Bytecode.ALOAD, old));
    }

    /** CHOOSE, and the constructors of sets and functions. */
    private void collection(Seq node) {
        Seq body = part(node, 4);
        switch (node.get(1) != "$SetOfAll" && part(node, 2).size > 1 ? "" : (String) node.get(1)) {
            case "$SetOfAll": collected(node, "set", skip -> value(body)); break;
            case "$FcnConstructor":
            case "$NonRecursiveFcnSpec": collected(node, "function", skip -> value(body)); break;
            case "$SubsetOf":
                collected(node, "subset", skip -> {
                    jump(body, false, skip);
                    slot(scope.find(part(node, 2).get(0)));
                });
                break;
            case "$BoundedChoose":
                choice(found -> loops(node, 0, loop -> jump(body, true, found)),
                        () -> code.push("nothing satisfies a CHOOSE").help("fail"), () -> slot(scope.find(part(node, 2).get(0))));
                break;
            default: code.push("it cannot evaluate this " + node.get(1)).help("fail");
        }
    }

    private void collected(Seq node, String result, Consumer<Bytecode.Label> item) {
        int outermost = loops(node, 0, loop -> {
            Bytecode.Label skip = new Bytecode.Label();
            item.accept(skip);
            code.op(Bytecode.ALOAD, loop).help("collect").mark(skip);
        });
        code.op(Bytecode.ALOAD, outermost).help(result);
    }

    /** Over the bound variables from the `n`th on. It gives the outermost loop, as it does to the body. */
    private int loops(Seq node, int n, IntConsumer body) {
        Bytecode.Label again = new Bytecode.Label(), end = new Bytecode.Label();
        int loop = helped(Seq.single(part(node, 3).get(n)), "loop").stored(Bytecode.ASTORE);
        code.mark(again).op(Bytecode.ALOAD, loop);
        frame(scope).push(scope.bind(part(node, 2).get(n)).slot).help("advance").jump(Bytecode.IFEQ, end);
        if (n + 1 == part(node, 2).size) body.accept(loop);
        else loops(node, n + 1, inner -> body.accept(loop));
        code.jump(Bytecode.GOTO, again).mark(end);
        return loop;
    }

    // Tests. Each leaves nothing on the stack.

    private static boolean isTest(Seq node) {
        Object name = node.get(1);
        switch ((String) node.get(0)) {
            case "standard": return TESTS.containsKey(name) || OPPOSITES.containsKey(name) || CONNECTIVES.contains(name);
            case "bind": return name == "$BoundedExists" || name == "$BoundedForall";
            default: return node.get(0) == "becomes" || node.get(0) == "either" || node.get(0) == "some";
        }
    }

    /** Jumps if the expression's value is `when`. */
    private void jump(Seq node, boolean when, Bytecode.Label target) {
        switch (isTest(node) ? (String) node.get(0) : "") {
            case "standard": operatorJump((String) node.get(1), part(node, 2), when, target); return;
            case "bind":
                boolean exists = node.get(1) == "$BoundedExists";
                decided(exists == when, target, decided -> loops(node, 0, loop -> jump(part(node, 4), exists, decided)));
                return;
            case "either":
            case "some": decided(!when, target, isFalse -> fork(node, isFalse)); return;
            case "becomes": value(part(node, 3)); code.push(number(node.get(1))).push(number(node.get(2))).help("becomes"); break;
            default: helped(Seq.single(node), "isTrue");
        }
        code.jump(when ? Bytecode.IFNE : Bytecode.IFEQ, target);
    }

    private void operatorJump(String name, Seq parts, boolean when, Bytecode.Label target) {
        if (OPPOSITES.containsKey(name)) {
            operatorJump(OPPOSITES.get(name), parts, !when, target);
        } else if (name == "\\lnot") {
            jump(part(parts, 0), !when, target);
        } else if (CONNECTIVES.contains(name)) {
            boolean deciding = name != "\\land" && name != "$ConjList";
            decided(deciding == when, target, decided -> {
                for (int i = 0; i < parts.size; i++) {
                    jump(part(parts, i), deciding != (name == "=>" && i == 0), decided);
                    if (i + 1 < parts.size) outcome();
                }
            });
        } else {
            Seq right = part(parts, 1);
            boolean isInDomain = name == "\\in" && right.get(0) == "standard" && right.get(1) == "DOMAIN";
            if (isInDomain) helped(parts.with(1, part(right, 2).get(0)), "inDomain");
            else helped(parts, TESTS.get(name));
            code.jump(when ? Bytecode.IFNE : Bytecode.IFEQ, target);
        }
    }

    /** The test jumps if it is decided early. That leads to the target if `isWanted`, and otherwise its end does. */
    private void decided(boolean isWanted, Bytecode.Label target, Consumer<Bytecode.Label> test) {
        Bytecode.Label early = isWanted ? target : new Bytecode.Label();
        test.accept(early);
        if (!isWanted) code.jump(Bytecode.GOTO, target).mark(early);
    }

    /** Takes one branch of a disjunction or an \E. */
    private void fork(Seq node, Bytecode.Label isFalse) {
        boolean isEither = node.get(0) == "either";
        Seq domains = isEither ? Seq.EMPTY : part(node, 3), bodies = isEither ? part(node, 2) : Seq.single(node.get(4));
        choice(known -> code.help("isAtNewFork").jump(Bytecode.IFEQ, known),
                () -> array(domains.size, i -> value(part(domains, i))), () -> code.op(Bytecode.ACONST_NULL));
        int[] slots = new int[domains.size];
        Arrays.setAll(slots, i -> scope.bind(part(node, 2).get(i)).slot);
        String place = (String) node.get(1);
        constant(isEither ? new Offer(place, bodies.size) : new Offer(place, slots, part(node, 5)));
        int branch = frame(scope).help("fork").stored(Bytecode.ISTORE);
        code.op(Bytecode.ILOAD, branch).jump(Bytecode.IFLT, isFalse);
        for (int i = 0; i < bodies.size; i++) {
            Bytecode.Label other = new Bytecode.Label();
            if (isEither) code.op(Bytecode.ILOAD, branch).push(i).jump(Bytecode.IF_ICMPNE, other);
            jump(part(bodies, i), false, isFalse);
            code.mark(other);
        }
    }

    // Small pieces of code.

    /** The test jumps to the second of two pieces, or else goes on with the first. */
    private void choice(Consumer<Bytecode.Label> test, Runnable first, Runnable second) {
        Bytecode.Label other = new Bytecode.Label(), end = new Bytecode.Label();
        test.accept(other);
        first.run();
        code.jump(Bytecode.GOTO, end).mark(other);
        second.run();
        code.mark(end);
    }

    private void ifNull(Runnable replacement) {
        Bytecode.Label end = new Bytecode.Label();
        code.op(Bytecode.DUP).jump(Bytecode.IFNONNULL, end).op(Bytecode.POP);
        replacement.run();
        code.mark(end);
    }

    private Bytecode helped(Seq operands, String helper) {
        for (int i = 0; i < operands.size; i++) value(part(operands, i));
        return code.help(helper);
    }

    private void evaluated(Code operator, Seq operands) {
        constant(operator);
        array(operands.size, i -> value(part(operands, i))).help("evaluated");
    }

    private Bytecode array(int size, IntConsumer item) {
        code.push(size).newArray();
        return fill(size, item);
    }

    private Bytecode fill(int count, IntConsumer item) {
        for (int i = 0; i < count; i++) {
            code.op(Bytecode.DUP).push(i);
            item.accept(i);
            code.op(Bytecode.AASTORE);
        }
        return code;
    }

    private Bytecode constant(Object value) {
        return value instanceof String ? code.push((String) value) : code.push(program.add(value)).help("constant");
    }

    private Bytecode frame(Scope home) {
        code.op(Bytecode.ALOAD, frame);
        for (Scope at = scope; at != home; at = at.outer) code.help("outer");
        return code;
    }

    private Bytecode slot(Local local) {
        return frame(local.home).push(local.slot).op(Bytecode.AALOAD);
    }

    private Bytecode field(Seq name) {
        return code.push((String) name.get(1)).push(nextNumber[0]++ & Short.MAX_VALUE);
    }

    private void outcome() {
        code.push(nextNumber[0]++).help("outcome");
    }

    private static int number(Object value) {
        return value instanceof Boolean ? ((Boolean) value ? 1 : 0) : ((Long) value).intValue();
    }

    private static Seq side(Seq pairs, int index, int side) {
        return part(part(part(pairs, index), 2), side);
    }

    private static Seq part(Seq node, int index) {
        return (Seq) node.get(index);
    }
}
