import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tla2sany.drivers.FrontEndException;
import tla2sany.drivers.SANY;
import tla2sany.modanalyzer.SpecObj;
import tla2sany.semantic.*;
import util.SimpleFilenameToStream;

/**
 * Has SANY parse a module, and writes its definitions as a Table: Export MODULE OUTPUT FOLDER...
 *
 * <p>Line 1 lists the names that the module knows, each with its line. A definition is [name,
 * parameters, body]. Parameters and local names are numbers, and an expression is one of:
 *
 * <pre>
 * ["value", value]                          ["global", line, arguments]
 * ["standard", name, arguments]             ["local", number, arguments]
 * ["lambda", parameters, body]              ["let", definitions, body]
 * ["bind", name, numbers, domains, body]    ["unsupported", what]
 * </pre>
 */
public class Export {
    /** The number of EXCEPT's @. */
    static final long AT = 0;

    private static final Set<String> STANDARD = Set.of("Naturals", "Integers", "Sequences", "FiniteSets", "TLC");

    private final List<SymbolNode> globals = new ArrayList<>();
    private final Map<SymbolNode, Long> lines = new IdentityHashMap<>();
    private final Map<Object, Long> locals = new IdentityHashMap<>();

    public static void main(String[] arguments) throws FrontEndException, IOException {
        String[] folders = Arrays.copyOfRange(arguments, 2, arguments.length);
        SpecObj spec = new SpecObj(arguments[0], new SimpleFilenameToStream(folders));
        SANY.frontEndMain(spec, arguments[0], new PrintStream(System.out, true));
        for (Errors errors : List.of(spec.parseErrors, spec.semanticErrors, spec.getGlobalContextErrors())) {
            if (errors.isFailure()) System.exit(1);
        }
        Files.writeString(Path.of(arguments[1]), new Export().table(spec.getRootModule()));
    }

    String table(ModuleNode root) {
        List<Object> names = new ArrayList<>();
        for (SymbolNode each : root.getConstantDecls()) names.add(seq(name(each), line(each)));
        for (OpDefNode each : root.getOpDefs()) {
            if (each == each.getSource()) names.add(seq(name(each), line(each)));
        }
        StringBuilder text = Json.write(Seq.of(names), new StringBuilder()).append('\n');
        for (int i = 0; i < globals.size(); i++) {
            SymbolNode each = globals.get(i);
            String module = ((OpDefOrDeclNode) each).getOriginallyDefinedInModuleNode().getName().toString();
            String name = module + "!" + name(each);
            Seq written =
                    each instanceof OpDefNode
                            ? definition(name, (OpDefNode) each)
                            : seq(name, Seq.EMPTY, seq("unsupported", name(each) + ", which the config does not set,"));
            Json.write(written, text).append('\n');
        }
        return text.toString();
    }

    private Long line(SymbolNode global) {
        if (!lines.containsKey(global)) {
            globals.add(global);
            lines.put(global, globals.size() + 1L);
        }
        return lines.get(global);
    }

    Long local(Object symbol) {
        return locals.computeIfAbsent(symbol, key -> locals.size() + 1L);
    }

    Seq definition(Object name, OpDefNode definition) {
        Seq parameters = Seq.of(Arrays.stream(definition.getParams()).map(this::local).toArray());
        return seq(name, parameters, expression(definition.getBody()));
    }

    Seq expressions(SemanticNode[] nodes) {
        return Seq.of(Arrays.stream(nodes).map(this::expression).toArray());
    }

    Seq expression(SemanticNode node) {
        if (node == null) return seq("value", true); // CASE's OTHER
        if (node instanceof NumeralNode && ((NumeralNode) node).useVal()) {
            return seq("value", (long) ((NumeralNode) node).val());
        }
        if (node instanceof StringNode) return seq("value", ((StringNode) node).getRep().toString());
        if (node instanceof AtNode) return seq("local", AT, Seq.EMPTY);
        if (node instanceof LabelNode) return expression(((LabelNode) node).getBody());
        if (node instanceof LetInNode) return let((LetInNode) node);
        if (node instanceof OpArgNode) return lambda(((OpArgNode) node).getOp());
        if (!(node instanceof OpApplNode)) return unsupported(node);
        OpApplNode applied = (OpApplNode) node;
        if (applied.getUnbdedQuantSymbols() != null) return unsupported(node);
        if (applied.getBdedQuantSymbolLists() != null) return binding(applied);
        return call(applied.getOperator(), expressions(applied.getArgs()));
    }

    private Seq let(LetInNode let) {
        for (OpDefNode each : let.getLets()) local(each);
        Object[] definitions = Arrays.stream(let.getLets()).map(each -> definition(local(each), each)).toArray();
        return seq("let", Seq.of(definitions), expression(let.getBody()));
    }

    /** An operator that is passed by its name becomes a LAMBDA that calls it. */
    private Seq lambda(SymbolNode operator) {
        if (name(operator).equals("LAMBDA")) return definition("lambda", (OpDefNode) operator);
        Object[] parameters = new Object[operator.getArity()];
        Arrays.setAll(parameters, i -> local(new Object()));
        Object[] arguments = Arrays.stream(parameters).map(each -> seq("local", each, Seq.EMPTY)).toArray();
        return seq("lambda", Seq.of(parameters), call(operator, Seq.of(arguments)));
    }

    private Seq binding(OpApplNode applied) {
        List<Object> numbers = new ArrayList<>();
        List<Object> domains = new ArrayList<>();
        FormalParamNode[][] groups = applied.getBdedQuantSymbolLists();
        for (int i = 0; i < groups.length; i++) {
            if (applied.isBdedQuantATuple()[i]) return unsupported(applied);
            for (FormalParamNode variable : groups[i]) {
                numbers.add(local(variable));
                domains.add(expression(applied.getBdedQuantBounds()[i]));
            }
        }
        Seq body = expression(applied.getArgs()[0]);
        return seq("bind", name(applied.getOperator()), Seq.of(numbers), Seq.of(domains), body);
    }

    Seq call(SymbolNode operator, Seq arguments) {
        if (locals.containsKey(operator)) return seq("local", local(operator), arguments);
        if (operator.getKind() == ASTConstants.BuiltInKind) return seq("standard", name(operator), arguments);
        if (operator.getKind() == ASTConstants.ConstantDeclKind) return seq("global", line(operator), arguments);
        if (!(operator instanceof OpDefNode)) return seq("unsupported", name(operator));
        OpDefNode definition = (OpDefNode) operator;
        for (ExprNode body = definition.getBody(); body instanceof SubstInNode; body = ((SubstInNode) body).getBody()) {
            if (((SubstInNode) body).getSubsts().length > 0) return seq("unsupported", name(operator));
        }
        OpDefNode source = definition.getSource();
        boolean isStandard = STANDARD.contains(source.getOriginallyDefinedInModuleNode().getName().toString());
        return isStandard ? seq("standard", name(source), arguments) : seq("global", line(source), arguments);
    }

    private static Seq unsupported(SemanticNode node) {
        return seq("unsupported", "the expression at " + node.getLocation());
    }

    static String name(SymbolNode symbol) {
        return symbol.getName().toString();
    }

    static Seq seq(Object... items) {
        return Seq.of(items);
    }
}
