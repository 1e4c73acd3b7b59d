//! The commands as a user runs them. Sizes are worked out by hand from the models.

use std::process::Command;

use crate::common::Folder;

/// Each cell is empty or full: 4 states, with 2 inputs, 2 outputs and 1 move between the cells.
const BUFFER: &str = "agent Cell(i, o) = i.'o.Cell(i, o)\nagent Main = (^m)(Cell(put, m) | Cell(m, get))\n";
const QUEUE: &str = "des (0, 4, 3)\n(0, \"put !FALSE\", 1)\n(1, \"put !FALSE\", 2)\n(1, \"get !TRUE\", 0)\n(2, \"get !TRUE\", 1)\n";
const ENDLESS: &str = "act tick: Nat; proc P(n: Nat) = tick(n) . P(n + 1); init P(0);";

fn buffer() -> Folder {
    Folder::with(&[("buffer.pic", BUFFER), ("queue.aut", QUEUE)])
}

#[test]
fn explore_counts_and_writes_what_reads_back() {
    let folder = buffer();
    folder.pahub(&["explore", "buffer.pic", "--json"]).expect(0, &[r#"{"states":4,"transitions":5}"#]);
    for file in ["out.aut", "out.plts"] {
        folder.pahub(&["explore", "buffer.pic", "-o", file]).expect(0, &["4 states, 5 transitions"]);
        folder.pahub(&["compare", file, "buffer.pic", "-e", "strong"]).expect(0, &["equivalent"]);
    }
    folder
        .pahub(&["explore", "buffer.pic", "-o", "-", "--write-internal", "tau"])
        .expect(0, &["des (0, 5, 4)", "tau"]);
    folder
        .pahub(&["explore", "buffer.pic", "-o", "-", "--labels", "mcrl2"])
        .expect(0, &["put(false)", "tau"]);
    folder.pahub(&["explore", "buffer.pic", "-o", "out.txt"]).expect(2, &["out.txt", "--format"]);
}

#[test]
fn reduce_and_compare_tell_the_equivalences_apart() {
    let folder = buffer();
    folder.pahub(&["reduce", "buffer.pic", "-e", "branching"]).expect(0, &["3 states, 4 transitions"]);
    folder.pahub(&["compare", "buffer.pic", "queue.aut", "-e", "branching"]).expect(0, &["equivalent"]);
    folder
        .pahub(&["compare", "buffer.pic", "queue.aut", "-e", "strong"])
        .expect(1, &["different", "1. put !FALSE", "2. "]);
    folder
        .pahub(&["compare", "queue.aut", "buffer.pic", "--preorder", "weak-trace"])
        .expect(0, &["included"]);
    folder.pahub(&["compare", "queue.aut", "buffer.pic", "--preorder", "trace"]).expect(1, &["not included"]);
}

#[test]
fn inclusion_finds_a_difference_in_an_infinite_model() {
    let folder =
        Folder::with(&[("endless.mcrl2", ENDLESS), ("once.aut", "des (0, 1, 2)\n(0, \"tick(0)\", 1)\n")]);
    folder.pahub(&["compare", "endless.mcrl2", "once.aut", "--preorder", "trace"]).expect(1, &["2. tick(1)"]);
    folder.pahub(&["compare", "once.aut", "endless.mcrl2", "--preorder", "trace"]).expect(0, &[]);
}

#[test]
fn labels_are_cut_hidden_and_renamed() {
    let folder = buffer();
    std::fs::write(folder.path().join("all.hide"), "hide all but\r\n\"get.*\"\r\n").unwrap();
    folder
        .pahub(&["reduce", "buffer.pic", "-e", "branching", "--hide", "put"])
        .expect(0, &["1 states, 1 transitions"]);
    folder
        .pahub(&["reduce", "queue.aut", "-e", "branching", "--hide", "all.hide"])
        .expect(0, &["1 states, 1 transitions"]);
    folder.pahub(&["explore", "buffer.pic", "--cut", "put"]).expect(0, &["1 states, 0 transitions"]);
    folder.pahub(&["check", "buffer.pic", "--deadlock", "--cut", "get"]).expect(1, &["trace of 3 steps"]);
    folder.pahub(&["info", "buffer.pic", "--rename", r"put !\(.*\) -> in !\1"]).expect(0, &["2  in !FALSE"]);
    let compare = |flags: &[&str]| {
        folder.pahub(&[&["compare", "buffer.pic", "queue.aut", "-e", "weak"], flags].concat())
    };
    compare(&["--left-hide", "put"]).expect(1, &[]);
    compare(&["--left-hide", "put", "--right-hide-all-but", "get"]).expect(0, &[]);
    compare(&["--hide", r"\("]).expect(2, &["--hide"]);
}

#[test]
fn info_describes_the_graph() {
    let facts =
        [r#""deadlocks":0"#, r#""livelocks":0"#, r#""deterministic":true"#, r#""depth":3"#, r#""max":2"#];
    buffer().pahub(&["info", "buffer.pic", "--json"]).expect(0, &facts);
    buffer().pahub(&["info", "buffer.pic", "--json", "--hide", ".*"]).expect(0, &[r#""livelocks":4"#]);
}

#[test]
fn evidence_names_agents_lines_and_channels() {
    let model = "agent Client(c) = 'c<3>.0\nagent Server(c) = c(n : Nat).'done<n>.0\nagent Main = (^c)(Client(c) | Server(c))";
    let folder = Folder::with(&[("once.pic", model)]);
    let told = ["trace of 2 steps", "(c !3)", "Client (once.pic:1), Server (once.pic:2)", "done !3 !TRUE"];
    folder.pahub(&["check", "once.pic", "--evidence", "trace.aut"]).expect(1, &told);
    folder.pahub(&["compare", "trace.aut", "once.pic", "--preorder", "trace"]).expect(0, &[]);
    folder.pahub(&["check", "once.pic", "--evidence", "trace.json"]).expect(1, &[]);
    let saved: serde_json::Value = serde_json::from_str(&folder.read("trace.json")).unwrap();
    assert_eq!(saved["steps"][0]["actors"][1]["line"], 2);
}

#[test]
fn a_run_time_error_has_its_place_and_its_trace_and_leaves_the_old_file() {
    let folder = Folder::with(&[
        ("grow.pic", "agent P(n : Nat) = 'a<n>.P(n + 100)\nagent Main = P(0)"),
        ("out.aut", "old"),
    ]);
    folder
        .pahub(&["explore", "grow.pic", "-o", "out.aut"])
        .expect(2, &["overflow", "grow.pic:1:", "3. a !200"]);
    assert_eq!(folder.read("out.aut"), "old");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_limit_is_inconclusive() {
    let folder = Folder::with(&[("endless.mcrl2", ENDLESS)]);
    for limit in [["--max-states", "500"], ["--timeout", "0.05"], ["--max-memory", "1M"]] {
        for command in ["explore", "check", "reduce"] {
            folder
                .pahub(&[command, "endless.mcrl2", limit[0], limit[1]])
                .expect(3, &["inconclusive", "states"]);
        }
    }
    buffer().pahub(&["explore", "buffer.pic", "--max-states", "4"]).expect(0, &[]);
    buffer().pahub(&["explore", "buffer.pic", "--max-states", "3"]).expect(3, &[]);
}

#[test]
fn bad_input_is_named() {
    let folder =
        Folder::with(&[("typo.pic", "agent Cell(a) = a.Cel(a)\nagent Main = Cell(x, y)"), ("x.bcg", "\0")]);
    folder.pahub(&["check", "typo.pic"]).expect(2, &["typo.pic:1:", "did you mean `Cell`", "typo.pic:2:"]);
    folder.pahub(&["explore", "absent.pic"]).expect(2, &["absent.pic"]);
    folder.pahub(&["explore", "x.bcg"]).expect(2, &["bcg_io"]);
    folder.pahub(&["explore", "-"]).expect(2, &["--from"]);
}

#[test]
fn a_private_name_that_leaks_gets_a_note() {
    let folder = Folder::with(&[("leak.pic", "agent Main = (^x)'a<x>.x.0")]);
    folder.pahub(&["explore", "leak.pic"]).expect(0, &["2 states, 1 transitions", "--extrusion on"]);
    let run = folder.pahub(&["explore", "leak.pic", "--extrusion", "on"]);
    assert_eq!((&*run.out, &*run.err), ("3 states, 2 transitions\n", ""));
}

/// Runs a shell command with the programs of this build on PATH.
pub fn shell(folder: &Folder, line: &str) -> crate::common::Run {
    let built = std::path::Path::new(env!("CARGO_BIN_EXE_pic2ir")).parent().unwrap().to_owned();
    let path = std::env::join_paths(
        [built].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    );
    folder.run(Command::new("bash").args(["-o", "pipefail", "-c", line]).env("PATH", path.unwrap()))
}

#[test]
fn filters_chain_and_end_quietly_on_a_closed_pipe() {
    let folder = buffer();
    for (there, back) in [("ir2lnt", "lnt2ir"), ("ir2mcrl2", "mcrl22ir")] {
        let line = format!("pic2ir buffer.pic | {there} | {back} | ir2aut | pahub reduce - --from aut");
        shell(&folder, &line).expect(0, &["4 states, 5 transitions"]);
    }
    std::fs::write(folder.path().join("wide.pic"), "agent Main = a(m : Nat, n : Nat).0").unwrap();
    assert_eq!(
        shell(&folder, "pic2ir < wide.pic | ir2aut | head -n 1").expect(2, &["des (0, 65536, 2)"]).err,
        ""
    );
}

#[test]
fn pic2lnt_has_the_flags_of_the_original() {
    let folder = buffer();
    assert_eq!(shell(&folder, "pic2lnt -pidlist buffer").out, "Main\n");
    shell(&folder, "pic2lnt -silent -root Main buffer && pahub reduce buffer.lnt")
        .expect(0, &["4 states, 5 transitions"]);
    shell(&folder, "pic2lnt -nonsense buffer").expect(2, &["usage"]);
}

#[test]
fn the_bundled_properties_have_the_verdicts_that_they_state() {
    let file = |name| format!("{}/corpus/{name}", env!("CARGO_MANIFEST_DIR"));
    let check = |property| Folder::with(&[]).pahub(&["check", &file("printer.pic"), &file(property)]);
    check("one_job_at_a_time.mcl").expect(0, &["holds"]);
    check("users_take_turns.mcl").expect(1, &["violated", "start !"]);
}
