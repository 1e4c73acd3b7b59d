use serde_json::json;

use super::{has_size, json, pahub};
use crate::common::Folder;

pub fn net(body: &str) -> String {
    format!("<pnml><net id='n'>{body}</net></pnml>")
}

fn place(id: &str, tokens: u32) -> String {
    format!("<place id='{id}'><initialMarking><text>{tokens}</text></initialMarking></place>")
}

pub fn arc(source: &str, target: &str, labels: &str) -> String {
    format!("<arc source='{source}' target='{target}'>{labels}</arc>")
}

/// A transition that moves one token.
fn step(id: &str, labels: &str, from: &str, to: &str) -> String {
    format!("<transition id='{id}'>{labels}</transition>{}{}", arc(from, id, ""), arc(id, to, ""))
}

pub fn term(operator: &str, operands: &[&str]) -> String {
    let operands: String = operands.iter().map(|operand| format!("<subterm>{operand}</subterm>")).collect();
    format!("<{operator}>{operands}</{operator}>")
}

pub fn label(name: &str, structure: &str) -> String {
    format!("<{name}><text>ignored</text><structure>{structure}</structure></{name}>")
}

const X: &str = "<variable refvariable='x'/>";
const Y: &str = "<variable refvariable='y'/>";
const ALL: &str = "<all><usersort declaration='C'/></all>";
const RED: &str = "<useroperator declaration='r'/>";

/// One transition from `P` to `Q`, whose sort is `C` (red, green, blue) or `CC`.
fn coloured(sort: &str, initial: &str, [input, output]: [&str; 2], guard: &str) -> String {
    let declarations = "<declarations>
        <namedsort id='CC'><productsort><usersort declaration='C'/><usersort declaration='C'/></productsort></namedsort>
        <namedsort id='C'><cyclicenumeration>
          <feconstant id='r' name='red'/><feconstant id='g' name='green'/><feconstant id='b' name='blue'/>
        </cyclicenumeration></namedsort>
        <partition id='Heat'><usersort declaration='C'/>
          <partitionelement id='warm'><useroperator declaration='r'/></partitionelement>
          <partitionelement id='cold'><useroperator declaration='g'/><useroperator declaration='b'/></partitionelement>
        </partition>
        <namedsort id='Unused'><multisetsort/></namedsort>
        <variabledecl id='x' name='x'><usersort declaration='C'/></variabledecl>
        <variabledecl id='y' name='y'><usersort declaration='C'/></variabledecl></declarations>";
    let sort = label("type", &format!("<usersort declaration='{sort}'/>"));
    net(&format!(
        "<page id='top'><place id='P'>{sort}{}</place><place id='Q'>{sort}</place><transition id='T'>{}</transition>{}{}</page>{}",
        label("hlinitialMarking", initial),
        if guard.is_empty() { String::new() } else { label("condition", guard) },
        arc("P", "T", &label("hlinscription", input)),
        arc("T", "Q", &label("hlinscription", output)),
        label("declaration", declarations),
    ))
}

#[test]
fn symmetric_nets_have_one_edge_for_each_binding() {
    let pair = term("add", &[X, Y]);
    let cold = "<useroperator declaration='cold'/>";
    let twice = term("numberof", &["<numberconstant value='2'/>", RED]);
    let group =
        format!("<partitionelementof refpartition='Heat'><subterm>{X}</subterm></partitionelementof>");
    let cases = [
        // The subsets of three tokens, and the edges of a cube.
        (coloured("C", ALL, [X, X], ""), [8, 12]),
        (coloured("C", ALL, [&term("successor", &[X]), X], ""), [8, 12]),
        // Two different tokens, in either order.
        (coloured("C", ALL, [&pair, &pair], ""), [4, 6]),
        (coloured("C", ALL, [&pair, &pair], &term("lessthan", &[X, Y])), [4, 3]),
        // Equal tokens make one binding.
        (coloured("C", &twice, [&pair, X], ""), [2, 1]),
        // A variable on the output alone ranges over its sort.
        (coloured("C", RED, [X, Y], ""), [4, 3]),
        (coloured("C", ALL, [&term("subtract", &[ALL, X]), X], ""), [4, 3]),
        (coloured("C", cold, [X, X], ""), [4, 4]),
        (coloured("C", ALL, [X, X], &term("equality", &[&group, cold])), [4, 4]),
        // Each of three rows of pairs is taken whole.
        (
            coloured(
                "CC",
                &term("tuple", &[ALL, ALL]),
                [&term("tuple", &[X, ALL]), &term("tuple", &[X, RED])],
                "",
            ),
            [8, 12],
        ),
    ];
    cases.iter().for_each(|(net, size)| has_size("n.pnml", net, *size));
    let wraps = coloured("C", RED, [X, &term("predecessor", &[X])], "");
    pahub("n.pnml", &wraps, &["check", "-f", r#"< "T(red)" > (count (Q, blue) = 1 and tokens (P) = 0)"#])
        .expect(0, &[]);
}

#[test]
fn arcs_of_every_kind_and_pages() {
    let with = |extra: &str| net(&[&place("a", 2), &place("b", 0), &step("t", "", "a", "b"), extra].concat());
    let weight = |count| format!("<inscription><text>{count}</text></inscription>");
    has_size("n.pnml", &with(""), [3, 2]);
    has_size("n.pnml", &with(&arc("b", "t", "<type value='inhibitor'/>")), [2, 1]);
    has_size(
        "n.pnml",
        &with(&arc("b", "t", &(weight(2) + "<arctype><text>inhibitor</text></arctype>"))),
        [3, 2],
    );
    has_size("n.pnml", &with(&arc("a", "t", "<arctype><text>reset</text></arctype>")), [2, 1]);
    // A read arc shares its tokens with the input, and a loop does not.
    has_size("n.pnml", &with(&arc("a", "t", "<type value='test'/>")), [3, 2]);
    has_size("n.pnml", &with(&(arc("a", "t", "") + &arc("t", "a", ""))), [2, 1]);
    let page = format!("<page id='p'><referencePlace id='c' ref='b'/>{}</page>", step("back", "", "c", "a"));
    has_size("n.pnml", &with(&page), [3, 4]);
}

#[test]
fn the_dialects_of_editors() {
    let timed = |is_timed| format!("<timed><value>{is_timed}</value></timed><rate><value>2.0</value></rate>");
    let pipe = net(&[
        place("a", 1),
        place("b", 0),
        step("slow", &timed(true), "a", "b"),
        step("fast", &timed(false), "a", "b"),
    ]
    .concat());
    pahub("n.xml", &pipe, &["info"]).expect(0, &["rates are dropped", "dead transitions: slow"]);

    let classes =
        "<place id='a'><initialMarking><value>Default,0,Red,3,Blue,1</value></initialMarking></place>
        <place id='b'><capacity><value>2</value></capacity></place><transition id='t'/>";
    let red = "<inscription><value>Default,0,Red,1</value></inscription>";
    has_size("n.xml", &net(&[classes, &arc("a", "t", red), &arc("t", "b", red)].concat()), [3, 2]);

    let ends = place("a", 1) + &place("b", 0);
    let inner =
        [place("a", 1), place("m", 0), place("b", 0), step("one", "", "a", "m"), step("two", "", "m", "b")]
            .concat();
    has_size(
        "n.pnml",
        &net(&format!("{ends}{}<page id='sub'><net>{inner}</net></page>", step("sub", "", "a", "b"))),
        [3, 2],
    );

    let silent = net(&(ends.clone() + &step("t", "<toolspecific activity='$invisible$'/>", "a", "b")));
    pahub("n.pnml", &silent, &["info"]).expect(0, &["1 (1 internal)", "dead transitions: none"]);

    let xor = step("t", "<type><text>XOR</text></type>", "a", "b") + &place("c", 0) + &arc("t", "c", "");
    has_size("n.pnml", &net(&(ends + &xor)), [3, 2]);
}

#[test]
fn the_report_has_bounds_homes_and_liveness() {
    // A token leaves `start` for good, and then goes round between `x` and `y`.
    let places = [place("start", 1), place("x", 0), place("y", 0), place("never", 0)].concat();
    let steps = [("go", "start", "x"), ("on", "x", "y"), ("back", "y", "x"), ("no", "never", "x")];
    let body = places + &steps.map(|(id, from, to)| step(id, "", from, to)).concat();
    let report = &json("n.pnml", &net(&body), "info")["net"];
    assert_eq!(report["places"][1], json!({ "name": "x", "least": 0, "most": 1 }));
    assert_eq!([&report["dead_markings"]["count"], &report["home_markings"]["count"]], [0, 2]);
    assert_eq!(
        [&report["dead_transitions"], &report["live_transitions"]],
        [&json!(["no"]), &json!(["on", "back"])]
    );

    // With a second ending, no marking is a home and no transition is live.
    let report =
        &json("n.pnml", &net(&(body + &place("end", 0) + &step("quit", "", "start", "end"))), "info")["net"];
    assert_eq!(report["dead_markings"]["examples"][0]["marking"], json!({ "end": 1 }));
    assert_eq!([&report["home_markings"]["count"], &report["live_transitions"]], [&json!(0), &json!([])]);

    let report = &json("n.pnml", &coloured("C", ALL, [RED, RED], ""), "info")["net"]["places"][0];
    assert_eq!([&report["least"], &report["most"]], [2, 3]);
    assert_eq!(
        [&report["lower"], &report["upper"]],
        [&json!({ "blue": 1, "green": 1 }), &json!({ "blue": 1, "green": 1, "red": 1 })]
    );
}

#[test]
fn properties_read_markings() {
    let net = coloured("C", ALL, [X, X], "");
    let cases = [
        ("mcl", "[ true* ] (tokens (P) + tokens (Q) = 3)", 0),
        ("mcl", "[ true* ] (count (Q, red) = 0)", 1),
        ("mcl", "[ true* ] let n: nat := tokens (Q) in [ true ] (tokens (Q) = n + 1) end let", 0),
        ("mcl", "forall n: nat among { 0 ... 3 } . < true* > (tokens (Q) = n)", 0),
        ("mcl", "forall n: nat among { 0 ... 4 } . < true* > (tokens (Q) = n)", 1),
        ("mcl", "mu X . (tokens (P) = 0 or (< true > true and [ true ] X))", 0),
        ("ltl", "<> [] (count (Q, green) = 1)", 0),
        ("ltl", "(count (Q, red) = 0) U (count (Q, blue) = 1)", 1),
        ("mcl", "tokens (R) = 0", 2),
        ("mcl", "count (P, pink) = 0", 2),
    ];
    for (logic, formula, status) in cases {
        let run = pahub("n.pnml", &net, &["check", "--logic", logic, "-f", formula]);
        assert_eq!(run.status, status, "{formula}\n{}{}", run.out, run.err);
    }
}

#[test]
fn a_limit_names_the_places_that_grew() {
    let pump =
        net(&[place("a", 1), place("heap", 0), step("t", "", "a", "a"), arc("t", "heap", "")].concat());
    for command in [&["explore"][..], &["check", "-f", "[ true* ] < true > true"]] {
        let run = pahub("n.pnml", &pump, &[command, &["--max-states", "50"]].concat());
        run.expect(3, &["the net is unbounded", "adds 1 token to heap"]);
    }
    let drain = net(&[place("a", 99), place("heap", 0), step("t", "", "a", "heap")].concat());
    let run = pahub("n.pnml", &drain, &["explore", "--max-states", "50"]);
    assert!(!run.expect(3, &["grew most: heap (from 0 to"]).err.contains("unbounded"));
}

#[test]
fn bad_and_unsupported_files_are_told_apart_by_name() {
    let entity = "<!DOCTYPE pnml [<!ENTITY e SYSTEM 'other.txt'>]><pnml><net><name><text>&e;</text></name></net></pnml>";
    let cases = [
        (
            net("<page id='top'><transition id='t' guard='n > 1'/></page>"),
            "data nets (guards and variables) are not supported: transition `t` on page `top`",
        ),
        (net("<transition id='t'><delay/></transition>"), "time delays"),
        (net(&arc("a", "t", "")), "`a`, is no node"),
        (net(&(place("a", 0) + &place("a", 1))), "two nodes have the id `a`"),
        (net("<place id='a'><initialMarking><text>-1</text></initialMarking></place>"), "found `-1`"),
        (net(&format!("<referencePlace id='a' ref='a'/>{}", arc("a", "a", ""))), "cycle"),
        (coloured("C", X, [X, X], ""), "cannot hold the variable `x`"),
        (coloured("CC", ALL, [X, X], ""), "has not the sort"),
        ("<pnml><net>".to_owned(), "`net` is never closed"),
        (entity.to_owned(), "bad XML"),
    ];
    cases
        .iter()
        .for_each(|(net, message)| _ = pahub("n.pnml", net, &["explore"]).expect(2, &[message, "n.pnml:"]));
}

#[test]
fn a_file_is_read_in_the_encoding_that_it_declares() {
    let text = format!(
        "<?xml version='1.0' encoding='iso-8859-1'?>\r\n{}",
        net(&(place("a", 1) + &step("été", "", "a", "a")))
    );
    let folder = Folder::with(&[]);
    std::fs::write(folder.path().join("n.pnml"), text.chars().map(|letter| letter as u8).collect::<Vec<_>>())
        .unwrap();
    folder.pahub(&["explore", "n.pnml", "-o", "-"]).expect(0, &["été"]);
}

#[test]
fn one_of_several_nets_must_be_chosen() {
    let chain = |tokens| place("a", tokens) + &place("b", 0) + &step("t", "", "a", "b");
    let nets = format!(
        "<pnml><net id='small'>{}</net><net id='n2'><name><text>Large</text></name>{}</net></pnml>",
        chain(1),
        chain(4)
    );
    pahub("n.pnml", &nets, &["explore"]).expect(2, &["--root", "`small`, `n2`"]);
    pahub("n.pnml", &nets, &["explore", "--root", "none"]).expect(2, &["no net has the id or name `none`"]);
    for (root, size) in [("small", "2 states"), ("n2", "5 states"), ("Large", "5 states")] {
        pahub("n.pnml", &nets, &["explore", "--root", root]).expect(0, &[size]);
    }
}

#[test]
fn weights_of_pipe_read_the_marking_before_the_step() {
    let weight = |text: &str| format!("<inscription><value>{text}</value></inscription>");
    let moving = |initial: &str, taken: &str, given: &str| {
        net(&format!(
            "<token id='Blue'/><place id='a'><initialMarking><value>{initial}</value></initialMarking></place>
             <place id='b'><capacity><value>9</value></capacity></place><transition id='t'/>{}{}",
            arc("a", "t", &weight(taken)),
            arc("t", "b", &weight(given))
        ))
    };
    // An empty place enables nothing, though the weight is then 0.
    let flush = moving("Default,3", "Default,#(a)", "Default,2*#(a)+1");
    has_size("n.xml", &flush, [2, 1]);
    pahub("n.xml", &flush, &["check", "-f", "< t > (tokens (b) = 7)"]).expect(0, &[]);
    // 7, 3, 1, 0.
    has_size("n.xml", &moving("7", "ceil(#(a) / 2)", "1"), [4, 3]);
    // It needs 2.5 tokens and takes 2: 6, 4, 2.
    has_size("n.xml", &moving("6", "Default,2.5", "1"), [3, 2]);
    // 5 red tokens go two at a time, and a second step would put 10 tokens on `b`.
    let classes = "Default,2,Red,5";
    has_size("n.xml", &moving(classes, "Default,0,Red,#(a@Default)+#(a@Blue)", "Red,1"), [3, 2]);
    has_size("n.xml", &moving(classes, "Red,#(a,Default)", "Red,cap(b)-4"), [2, 1]);
    pahub("n.xml", &moving("1", "1", "#(b)-1"), &["explore"]).expect(2, &["is negative"]);
    pahub("n.xml", &moving("1", "#(c)", "1"), &["explore"]).expect(2, &["`c` is no place", "n.xml:"]);
}
