use super::{has_size, pahub};

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

pub fn label(name: &str, text: &str) -> String {
    format!("<{name}><text>{}</text></{name}>", escaped(text))
}

pub fn place(id: &str, set: &str, initial: &str) -> String {
    format!("<place id='{id}'><text>{id}</text>{}{}</place>", label("type", set), label("initmark", initial))
}

/// Each arc is an orientation, a place and an inscription.
pub fn transition(id: &str, labels: &str, arcs: &[(&str, &str, &str)]) -> String {
    let arcs = arcs.iter().map(|(orientation, place, text)| {
        format!(
            "<arc orientation='{orientation}'><transend idref='{id}'/><placeend idref='{place}'/>{}</arc>",
            label("annot", text)
        )
    });
    format!("<trans id='{id}'><text>{id}</text>{labels}</trans>{}", arcs.collect::<String>())
}

pub fn page(id: &str, nodes: &[String]) -> String {
    format!("<page id='{id}'><pageattr name='{id}'/>{}</page>", nodes.concat())
}

const SETS: &[(&str, &str, &str)] = &[
    ("INT", "<int/>", "n m"),
    ("BOOL", "<bool><with><id>no</id><id>yes</id></with></bool>", "ok"),
    ("E", "<enum><id>a</id><id>b</id><id>c</id></enum>", "x y"),
    ("SMALL", "<int><with><ml>1</ml><ml>N - 1</ml></with></int>", "k"),
    ("ID", "<index><ml>1</ml><ml>N</ml><id>id</id></index>", "i j"),
    ("PAIR", "<product><id>E</id><id>SMALL</id></product>", ""),
    ("ODD", "<subset><id>SMALL</id><by><ml>fn v => v mod 2 = 1</ml></by></subset>", "odd"),
    ("ENDS", "<subset><id>E</id><with><ml>[a, c]</ml></with></subset>", ""),
    ("SOME_OF", "<subset><id>INT</id><with><ml>[9, 4, 6]</ml></with></subset>", ""),
    ("BIG", "<intinf><with><ml>~1</ml><ml>1</ml></with></intinf>", ""),
    ("TWIN", "<alias><id>PAIR</id></alias>", ""),
    ("CODE", "<string><with><ml>\"a\"</ml><ml>\"b\"</ml><and><ml>1</ml><ml>2</ml></and></with></string>", ""),
    ("QUEUE", "<list><id>E</id></list>", "q"),
    ("WORD", "<list><with><ml>0</ml><ml>2</ml></with><id>E</id></list>", ""),
    (
        "REC",
        "<record><recordfield><id>to</id><id>E</id></recordfield><recordfield><id>at</id><id>SMALL</id></recordfield></record>",
        "",
    ),
    (
        "MSG",
        "<union><unionfield><id>Data</id><type><id>REC</id></type></unionfield><unionfield><id>Ack</id></unionfield></union>",
        "",
    ),
];

pub fn file(declarations: &[&str], pages: &str) -> String {
    let sets = SETS.iter().map(|(name, definition, variables)| {
        let variables: String =
            variables.split_whitespace().map(|variable| format!("<id>{variable}</id>")).collect();
        format!(
            "<color><id>{name}</id>{definition}</color><var><type><id>{name}</id></type>{variables}</var>"
        )
    });
    let ml: String =
        declarations.iter().map(|text| format!("<ml>{}<layout>(</layout></ml>", escaped(text))).collect();
    format!(
        "<workspaceElements><cpnet><globbox><block><ml>val N = 4;</ml>{}</block>{ml}</globbox>\n{pages}\
         <instances><instance page='Top'/></instances></cpnet></workspaceElements>",
        sets.collect::<String>()
    )
}

/// One transition from `P` to `Q`.
fn simple(set: &str, initial: &str, [input, output]: [&str; 2], labels: &str) -> String {
    let moves = transition("T", labels, &[("PtoT", "P", input), ("TtoP", "Q", output)]);
    file(
        &["fun noisy v = v + discrete (1, 2)", "fun broken v = v +"],
        &page("Top", &[place("P", set, initial), place("Q", set, ""), moves]),
    )
}

#[test]
fn ml_computes_what_its_definition_says() {
    let declarations = [
        "fun twice f v = f (f v); fun compose (f, g) = fn v => f (g v); val inc = fn v => v + 1",
        "fun even 0 = true | even v = uneven (v - 1) and uneven 0 = false | uneven v = even (v - 1)",
        "datatype 'a tree = Leaf | Node of 'a tree * 'a * 'a tree; fun flat Leaf = [] | flat (Node (l, v, r)) = flat l ^^ v :: flat r",
        "local val step = 10 in fun jump v = v + step end; val step = 1; val (low, high) = (2, 5)",
        "exception Odd; fun half v = if v mod 2 = 0 then v div 2 else raise Odd",
        "infix 6 plus; fun v plus w = v + w; fun goal ({to, ...} : REC) = to; fun time_of r = #at r",
        "fun scale factor vs = let fun go [] = [] | go (all as v :: rest) = factor * v + length all :: go rest in go vs end",
    ];
    let truths = [
        "twice inc 1 = 3 andalso twice (fn s => s ^ \"!\") \"\" = \"!!\" andalso twice twice inc 0 = 4",
        "compose (inc, fn v => v * 2) 5 = 11 andalso (inc o inc) 0 = 2 andalso (if even 3 then inc else ~) 1 = ~1",
        "flat (Node (Node (Leaf, a, Leaf), b, Leaf)) = [a, b] andalso flat (Node (Leaf, 1, Leaf)) = [1]",
        "jump step = 11 andalso high - low = 3 andalso 1 plus 2 * 3 = 7 andalso 10 - 3 - 2 = 5",
        "(half 3 handle Odd => 0) = 0 andalso (half 4 handle Odd => 0) = 2",
        "goal {at = 1, to = b} = b andalso time_of {to = a, at = 2} = 2 andalso #2 (1, \"s\") = \"s\"",
        "scale 10 [1, 2] = [12, 21] andalso let val v = 1 val f = fn w => v + w val v = 5 in f v = 6 end",
        "~7 div 2 = ~4 andalso ~7 mod 2 = 1 andalso Int.toString ~3 = \"~3\" andalso round 2.5 = 2 andalso floor ~0.5 = ~1",
        "foldl op :: [] [1, 2] = [2, 1] andalso foldr op - 0 [5, 2] = 3 andalso sort op < [3, 1, 2] = [1, 2, 3]",
        "List.take ([a, b, c], 2) = [a, b] andalso List.drop ([a, b, c], 2) = [c] andalso List.find even [1, 2] = SOME 2",
        "implode (rev (explode \"a\\tb\")) = \"b\\009a\" andalso substring (\"abc\", 1, 1) = \"b\" andalso \"ab\" < \"b\"",
        "2`a ++ 1`b == 1`b ++ 2`a andalso size (2`a ++ 1`b -- 1`a) = 2 andalso cf (a, 2 ** 3`a) = 6 andalso 1`a << E.all ()",
        "PAIR.size () = 9 andalso MSG.size () = 10 andalso WORD.size () = 13 andalso ODD.all () = [1, 3] andalso ENDS.all () = [a, c]",
        "ID.ord (id 2) = 1 andalso E.col 2 = c andalso not (PAIR.legal (a, 4)) andalso yes andalso MSG.of_Ack Ack",
        "PAIR.mult (1`a, 1`1 ++ 1`2) = [(a, 1), (a, 2)] andalso REC.set_at {to = a, at = 1} 2 = {to = a, at = 2}",
        "MSG.mkstr (Data {to = a, at = 1}) = \"Data({to=a,at=1})\" andalso ID.mkstr (id 3) = \"id(3)\"",
    ];
    let mut nodes = vec![place("P", "", "()"), transition("Wrong", &label("cond", "even 3"), &[])];
    nodes.extend(
        truths
            .iter()
            .enumerate()
            .map(|(number, truth)| transition(&format!("T{number}"), &label("cond", truth), &[])),
    );
    pahub("n.cpn", &file(&declarations, &page("Top", &nodes)), &["info"])
        .expect(0, &["dead transitions: Wrong\n"]);
}

#[test]
fn variables_are_bound_by_patterns_equations_and_enumeration() {
    let guard = |text| label("cond", text);
    let cases = [
        // The subsets of four tokens, and the edges of their cube.
        (simple("ID", "ID.all ()", ["i", "i"], ""), [16, 32]),
        (simple("ID", "ID.all ()", ["id (n)", "id (n)"], &guard("[n > 2]")), [4, 4]),
        // One token moves, and takes any of four colours.
        (simple("ID", "hd (ID.all ())", ["i", "j"], ""), [5, 4]),
        // `[a, b]` is two tokens of E, and one of QUEUE.
        (simple("E", "[a, b]", ["x", "x"], ""), [4, 4]),
        (simple("QUEUE", "[a, b]", ["x :: q", "q"], ""), [2, 1]),
        (simple("QUEUE", "empty", ["q", "q"], ""), [1, 0]),
        (simple("MSG", "1`Ack ++ 1`Data {to = a, at = 2}", ["Data {at = k, to = x}", "Ack"], ""), [2, 1]),
        // Only (1, 2) and (2, 3) are neighbours, and they share a token.
        (simple("INT", "[1, 2, 3]", ["1`n ++ 1`(n + 1)", "m"], &guard("m = n * 2")), [3, 2]),
        (simple("INT", "1", ["n", "if ok then 1`odd else empty"], ""), [4, 4]),
        // A variable takes only the colours of its own set.
        (simple("INT", "[1, 2, 7]", ["odd", "odd"], ""), [2, 1]),
        // The first conjunct protects the second.
        (simple("QUEUE", "1`[] ++ 1`[a]", ["q", "q"], &guard("[k <= length q, hd q = a]")), [2, 1]),
        (simple("INT", "3", ["n", "m"], &label("code", "input (n); output (m); action (n * n);")), [2, 1]),
    ];
    cases.iter().for_each(|(net, size)| has_size("n.cpn", net, *size));
    has_size("n.cpn", &simple("INT", "[1, 2, 3]", ["n", "n"], &guard("INT.lt (n, 3)")), [4, 4]);
    has_size("n.cpn", &simple("E", "[a, b]", ["x", "x"], &guard("E.lt (x, b)")), [2, 1]);
    // Only the two tokens `c` move, however many others there are.
    has_size("n.cpn", &simple("E", "2000000000`a ++ 2`c", ["x", "x"], &guard("x = c")), [3, 2]);
    let formula = r#"< {T ?m: nat ?n: nat} > (m = 9 and n = 3 and count (Q, m) = 1)"#;
    pahub("n.cpn", &cases[11].0, &["check", "-f", formula]).expect(0, &[]);
    pahub("n.cpn", &cases[6].0, &["check", "-f", r#"count (P, "Data(REC(a, 2))") = 1"#]).expect(0, &[]);
}

#[test]
fn instances_have_their_own_places_but_share_sockets_and_fusion_sets() {
    let substitute = |id: &str| {
        transition(id, "<subst subpage='Sub' portsock='(Port,Pool)'/>", &[("PtoT", "Pool", "not ML (")])
    };
    let top = page("Top", &[place("Pool", "UNIT", "3`()"), substitute("Left"), substitute("Right")]);
    let take = transition("Take", "", &[("PtoT", "Port", ""), ("PtoT", "Own", "()")]);
    let pages = top + &page("Sub", &[place("Port", "UNIT", "9`()"), place("Own", "UNIT", "2`()"), take]);
    // Each instance fires at most twice, and both together at most three times.
    has_size("n.cpn", &file(&[], &pages), [8, 10]);
    pahub("n.cpn", &file(&[], &pages), &["info"]).expect(0, &["Take_1", "Own_2"]);
    has_size("n.cpn", &file(&[], &(pages + "<fusion><fusion_elm idref='Own'/></fusion>")), [3, 4]);
}

#[test]
fn only_the_most_urgent_transitions_occur() {
    let take = |id, priority, colour| transition(id, &label("priority", priority), &[("PtoT", "P", colour)]);
    let net = file(
        &[],
        &page(
            "Top",
            &[
                place("P", "E", "E.all ()"),
                take("Low", "P_LOW", "c"),
                take("Usual", "", "b"),
                take("High", "N", "a"),
            ],
        ),
    );
    has_size("n.cpn", &net, [4, 3]);
    pahub("n.cpn", &net, &["check", "-f", "< High . Usual . Low > true"]).expect(0, &[]);
}

#[test]
fn what_has_no_state_space_is_refused_where_it_is_used() {
    let cases = [
        (simple("INT", "1", ["n", "n @+ 5"], ""), "time stamps and delays are not supported: `@+`"),
        (simple("INT", "1", ["n", "n"], &label("time", "@+2")), "time stamps and delays"),
        (simple("INT", "1", ["n", "noisy n"], ""), "random draws are not supported: `discrete`"),
        (simple("SMALL", "1", ["k", "SMALL.ran ()"], ""), "random draws"),
        (simple("INT", "1", ["n", "! (ref n)"], ""), "references"),
        (simple("INT", "1", ["n", "broken n"], ""), "syntax error"),
        (simple("INT", "1", ["n", "a"], ""), "expected int, found E"),
        (simple("INT", "1", ["n", "m"], ""), "the variable `m` of"),
    ];
    for (net, message) in cases {
        pahub("n.cpn", &net, &["explore"]).expect(2, &[message, "transition `T` on page `Top`", "n.cpn:"]);
    }
    pahub("n.cpn", &simple("SMALL", "3", ["k", "k + 1"], ""), &["explore"])
        .expect(2, &["not in the colour set `SMALL`"]);
    pahub("n.cpn", &simple("ID", "ID.all ()", ["i", "(fn id v => id (v + 1)) i"], ""), &["explore"])
        .expect(2, &["colour set `ID`"]);
}
