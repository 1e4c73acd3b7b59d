//! No command ends well, or says "holds", for a reason that has nothing to do with the model.

use crate::commands::shell;
use crate::common::Folder;

const SHOP: &str = "sort Item = struct tea | jam; act sell: Item; pay, rob, fire;
    proc S = sell(tea) . pay . S + sell(jam) . rob . delta; init S;";
/// Its action `late` comes only after more states than a survey takes.
const LONG: &str = "act tick: Nat; late, never;
    proc C(n: Nat) = (n < 30000) -> tick(n mod 2) . C(n + 1) <> late . C(0); init C(0);";

#[test]
fn a_closed_pipe_is_no_success() {
    let folder = Folder::with(&[("shop.mcrl2", SHOP), ("s.svl", r#"deadlock of "shop.mcrl2";"#)]);
    for (line, status) in [
        ("check shop.mcrl2", 1),
        ("check shop.mcrl2 --livelock", 2),
        ("compare shop.mcrl2 shop.mcrl2 --left-hide pay", 1),
        ("explore shop.mcrl2 -o -", 2),
        ("translate shop.mcrl2 --to lnt", 2),
        ("run s.svl", 2),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_pahub"));
        let run = folder.run(command.args(line.split(' ')).arg("--quiet").stdout(writer));
        assert_eq!((run.status, &*run.err), (status, ""), "{line}");
    }
}

#[test]
fn a_pattern_that_matches_nothing_is_told_of_on_every_command() {
    let folder = Folder::with(&[("shop.mcrl2", SHOP)]);
    folder.pahub(&["explore", "shop.mcrl2", "-o", "shop.aut"]).expect(0, &[]);
    for command in [
        "explore shop.mcrl2",
        "explore shop.mcrl2 --processes 2",
        "info shop.aut",
        "reduce shop.mcrl2 --compositional",
        "check shop.mcrl2 --livelock",
        "compare shop.mcrl2 shop.aut",
        "simulate shop.mcrl2 --random 1",
        "view shop.mcrl2 -o page.html",
    ] {
        let run = |flags: &str| shell(&folder, &format!("pahub {command} {flags}"));
        run("--hide robb --cut 'sell(ham)' --rename 'paid -> x'").expect(
            0,
            &["warning: --hide: `robb`", "did you mean `rob`", "warning: --cut:", "warning: --rename:"],
        );
        run("--cut 'sell(JAM)'").expect(2, &["would match `sell(jam)`"]);
        run("--hide-all-but pay --hide-all-but sold").expect(2, &["`sold` matches no action"]);
        assert!(!run("--hide 'r.*' --hide rob").expect(0, &[]).err.contains("matches no"), "{command}");
    }
    let explore = |flags: &str| shell(&folder, &format!("pahub explore shop.mcrl2 {flags}"));
    explore("--hide-all-but fire --hide-all-but 'sell(ham)'").expect(0, &["`fire` matches no label"]);
    explore("--hide rob --hide ROB").expect(0, &["`ROB` matches no label"]);
    explore("--rename 'PAY -> x' -o out.aut").expect(2, &["would match `pay`"]);
    explore("--hide-all-but 'pay|rob'").expect(2, &["once for each"]);
    assert!(!folder.path().join("out.aut").exists());
}

#[test]
fn a_pattern_need_match_only_late_or_on_one_side() {
    let folder = Folder::with(&[("long.mcrl2", LONG), ("shop.mcrl2", SHOP)]);
    let run = |line: &str| shell(&folder, &format!("pahub {line}"));
    assert!(!run("explore long.mcrl2 --hide late").expect(0, &[]).err.contains("matches no"));
    run("explore long.mcrl2 --hide never").expect(0, &["`never` matches no label that the search met"]);
    run("explore long.mcrl2 --hide LATE --max-states 9").expect(2, &["would match `late`"]);
    assert_eq!(run("compare long.mcrl2 shop.mcrl2 --hide-all-but pay -e weak").expect(1, &[]).err, "");
    run("compare long.mcrl2 shop.mcrl2 --left-hide pay").expect(1, &["--left-hide: `pay`"]);
}

#[test]
fn a_value_that_no_label_has_is_told_of() {
    let expected = "pahub regress 1\nmodel shop.mcrl2\n check typo.mcl => holds; formula\n";
    let files =
        [("shop.mcrl2", SHOP), ("typo.mcl", r#"[true* . {sell !"ham"}] false"#), ("expected.txt", expected)];
    let folder = Folder::with(&files);
    for line in ["check shop.mcrl2 typo.mcl", "check shop.mcrl2 typo.mcl --processes 2", "regress ."] {
        shell(&folder, &format!("pahub {line}"))
            .expect(0, &["the value `ham`", "did you mean `jam`", "typo.mcl:1:"]);
    }
    let check = |formula| folder.pahub(&["check", "shop.mcrl2", "-f", formula]);
    assert_eq!(check(r#"<{sell !"jam"}> true"#).expect(0, &[]).err, "");
    check(r#"["sell(Tea)"] false"#).expect(0, &["did you mean `sell(tea)`"]);
    check("[true* . ROB] false").expect(2, &["did you mean `rob`"]);
    let folder = Folder::with(&[("long.mcrl2", LONG), ("m.pml", "byte x; init { atomic { x = 1; x = 2 } }")]);
    assert_eq!(folder.pahub(&["check", "m.pml", "-f", "<{x !2}> true"]).expect(0, &[]).err, "");
    folder
        .pahub(&["check", "long.mcrl2", "--logic", "mcf", "-f", "[true* . tick(2)] false"])
        .expect(0, &["the value `2`"]);
}

#[test]
fn an_lts_that_lacks_labels_is_never_taken_for_whole() {
    let folder = Folder::with(&[
        ("m.pml", "bit g; active proctype P() { atomic { skip; do :: g = 1 - g :: break od } }"),
        ("m.exp", r#""m.pml" ||| "m.pml""#),
        ("whole.svl", r#""m.bcg" = "m.pml";"#),
        ("cut.svl", r#""m.bcg" = "m.pml" -|[NONE]| stop;"#),
        ("asked.svl", r#""m.pml" |= [ "g !7" ] false;"#),
    ]);
    for line in [
        "explore m.pml -o m.aut",
        "explore m.pml -o m.plts --processes 2",
        "reduce m.pml -e branching",
        "reduce m.pml --processes 2",
        "info m.pml",
        "view m.pml",
        "check m.exp",
        "check m.pml --cut 'g !1'",
        "check m.pml --processes 2 -f '[ \"g !7\" ] false'",
        "translate m.pml --to ir --verify",
        "run whole.svl",
        "run cut.svl",
        "run asked.svl",
    ] {
        shell(&folder, &format!("pahub {line}")).expect(3, &["infinitely many labels"]);
    }
    assert!(["m.aut", "m.plts", "m.bcg", "m.html"].iter().all(|name| !folder.path().join(name).exists()));
    for processes in ["1", "2"] {
        folder.pahub(&["explore", "m.pml", "--processes", processes]).expect(0, &["states, at least"]);
    }
}

#[test]
fn a_visible_label_never_reads_back_as_the_internal_one() {
    for (name, text) in [
        ("alone.mcrl2", "act i; init i . delta;"),
        ("beside.mcrl2", "act i; init tau . i . delta;"),
        ("late.pir", "pir 1 model m labels cadp undefined fails gate i init { tau; act i(); stop }"),
        (
            "m.pir",
            "pir 1 model m labels cadp undefined fails gate i gate `tau` init { act i(); tau; act `tau`(); stop }",
        ),
    ] {
        let folder = Folder::with(&[(name, text)]);
        for command in ["explore", "reduce"] {
            assert_eq!(folder.pahub(&[command, name, "-o", "m.aut"]).expect(0, &[]).err, "");
            folder.pahub(&["compare", name, "m.aut"]).expect(0, &[]);
            assert!(
                !name.ends_with("mcrl2") || folder.read("m.aut").contains("\"i\","),
                "mCRL2 needs its own label"
            );
        }
    }
}

#[test]
fn bytes_that_are_no_text_merge_nothing() {
    let folder = Folder::with(&[("a.aut", "des (0, 1, 2)\n(0, a, 1)\n")]);
    let latin = |text: &str| text.chars().map(|letter| letter as u8).collect::<Vec<u8>>();
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let lnt = |body: &str| format!("module m is process MAIN [A: any] is\n{body} end process end module");
    let net = "<pnml><net id='n' type='ptnet'>\n<place id='é'/><place id='è'/></net></pnml>";
    for (name, bytes, line, status, said) in [
        ("m.lnt", latin(&lnt("A (\"ä\"); A (\"ö\")")), "explore m.lnt", 2, "m.lnt:2:"),
        ("m.lnt", latin(&lnt("A (* Müller *)")), "explore m.lnt", 0, "3 states"),
        ("m.lnt", wide(&format!("\u{feff}{}", lnt("A (\"ä\")"))), "explore m.lnt -o -", 0, "A !\"ä\""),
        ("m.lnt", wide(&lnt("A")), "explore m.lnt", 2, "UTF-16"),
        ("m.pml", latin("init { printf(\"größe\") }"), "check m.pml", 0, "holds"),
        ("m.pml", latin("init { assert('ä' != 'ö') }"), "check m.pml", 2, "not UTF-8"),
        ("m.pnml", latin(net), "explore m.pnml", 2, "line 2 has bytes that are not UTF-8"),
        ("m.aut", wide("\u{feff}des (0, 0, 1)\n"), "explore m.aut", 2, "UTF-16"),
        ("m.hide", latin("hide\nä\n"), "explore a.aut --hide m.hide", 2, "line 2"),
        ("m.hide", wide("\u{feff}hide\r\na\r\n"), "explore a.aut --hide m.hide -o -", 0, "\"i\""),
        ("m.mcl", latin("[\"ä\"] false"), "check a.aut m.mcl", 2, "not UTF-8"),
    ] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        shell(&folder, &format!("pahub {line}")).expect(status, &[said]);
    }
}

#[test]
fn control_characters_are_shown_and_not_obeyed() {
    let lts = "des (0, 1, 2)\n(0, \"a\x1b[2J\u{9b}\u{ffff}\", 1)\n";
    let expected = "pahub regress 1\nmodel m.aut\n check => holds; formula\n";
    let folder =
        Folder::with(&[("m.aut", lts), ("expected.txt", expected), ("bad.mcl", "[\"\x1b[2J\"] fals")]);
    for line in
        ["check m.aut", "check m.aut --json", "info m.aut", "check m.aut bad.mcl", "regress . --junit r.xml"]
    {
        let run = shell(&folder, &format!("pahub {line}"));
        let said = run.out + &run.err;
        assert!(said.contains("\\u001b[2J") && !said.contains(['\x1b', '\u{9b}']), "{line}: {said:?}");
    }
    assert!(!folder.read("r.xml").contains(['\x1b', '\u{9b}', '\u{ffff}']));
    assert_eq!(folder.pahub(&["explore", "m.aut", "-o", "-"]).out, lts);
}

#[test]
fn a_result_that_may_differ_needs_consent() {
    let module = |body: &str| format!("module m is process MAIN [A: any] is {body} end process end module");
    let folder = Folder::with(&[
        ("float.lnt", &module("A (0.1 + 0.2)")),
        ("letter.lnt", &module("A ('a'); A (97 of Nat)")),
        ("m.lnt", &module("A")),
        ("m.tnt", "#define LIMIT 3\n"),
    ]);
    for (line, said) in [
        ("pahub translate float.lnt --to mcrl2", "exact rationals"),
        ("lnt2ir float.lnt | ir2mcrl2", "exact rationals"),
        ("pahub translate letter.lnt --to mcrl2", "labels can coincide"),
        ("pahub explore m.lnt", "m.tnt is ignored"),
    ] {
        assert_eq!(shell(&folder, line).expect(2, &["error", said, "--inexact"]).out, "");
        shell(&folder, &format!("{line} --inexact")).expect(0, &["warning", said]);
    }
}

#[test]
fn a_script_whose_lines_keep_a_statement_from_running_is_an_error() {
    let check = "property P is deadlock of \"g.aut\"; expected FALSE; end property\n";
    let run = |before: &str, after: &str| {
        let script = format!("{before}\n{check}{after}\n");
        Folder::with(&[("s.svl", &script), ("g.aut", "des (0, 1, 1)\n(0, a, 0)\n")]).pahub(&["run", "s.svl"])
    };
    run("% for N in 1 2; do\n% rm absent", "% done | cat").expect(2, &["shell line failed"]);
    run("% for N in 1 2; do\n% true", "% [ $N = 1 ] && echo first\n% done | cat")
        .expect(0, &["PASS", "first"]);
    run("% cat <<END\n% text\n% END", "").expect(0, &["text", "PASS"]);
    run("% cat <<END\n% text", "").expect(2, &["here-document", "s.svl:1"]);
}

#[test]
fn a_script_that_would_hide_all_by_a_slip_is_an_error() {
    let model = "module m is process MAIN [SEND, LOG: none] is SEND; LOG end process end module";
    let run = |gates: &str| {
        let script = format!("\"m.aut\" = generation of hide {gates} in \"m.lnt\";\n");
        Folder::with(&[("s.svl", &script), ("m.lnt", model)]).pahub(&["run", "s.svl"])
    };
    run("all but SNED").expect(2, &["no gate `SNED`", "SEND"]);
    run("all but SEND, LGO").expect(0, &["warning", "LGO"]);
    let folder = Folder::with(&[("m.lnt", model), ("m.hide", "hide all but\nSNED\n")]);
    folder.pahub(&["explore", "m.lnt", "--hide", "m.hide"]).expect(2, &["SNED"]);
}

#[test]
fn every_process_tells_of_a_failed_assertion_that_was_not_asked_about() {
    for count in 0..4 {
        let model =
            format!("byte n; init {{ do :: n < 3 -> assert(n != {count} % 3); n++ :: else -> break od }}");
        let folder = Folder::with(&[("m.pml", &model)]);
        folder
            .pahub(&["check", "m.pml", "--deadlock", "--processes", "2"])
            .expect(0, &["assertion that fails"]);
    }
}
