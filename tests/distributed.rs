//! Several processes against one machine, and what happens when one of them is different, lost or resumed.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::common::{Folder, Run};

/// 61^3 states in 181 levels, and a transition for each counter that is not at its end.
const CUBE: &str = "act up: Nat; proc C(i, n: Nat) = (n < 60) -> up(i) . C(i, n + 1);
    init allow({up}, C(1, 0) || C(2, 0) || C(3, 0));";
const ENDLESS: &str = "act up; proc C(n: Nat) = up . C(n + 1); init allow({up}, C(0) || C(0) || C(0));";

fn corpus(name: &str) -> String {
    format!("{}/corpus/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn on(folder: &Folder, processes: &str, arguments: &[&str]) -> Run {
    folder.pahub(
        &[arguments, &["--processes", processes, "--threads", if processes == "4" { "1" } else { "2" }]]
            .concat(),
    )
}

#[test]
fn graphs_and_quotients_are_those_of_one_machine() {
    let folder = Folder::with(&[]);
    for extension in ["pic", "lnt", "lotos", "mcrl2", "pml", "cpn"] {
        let model = corpus(&format!("philosophers/philosophers.{extension}"));
        for command in [&["explore"][..], &["reduce", "-e", "strong"], &["reduce", "-e", "branching"]] {
            let command = [command, &[&model]].concat();
            let alone = folder.pahub(&[&command[..], &["-o", "alone.aut"]].concat());
            for (processes, file) in [("1", "one.plts"), ("2", "two.aut"), ("4", "four.plts")] {
                on(&folder, processes, &[&command[..], &["-o", file]].concat()).expect(0, &[&alone.out]);
                folder.pahub(&["compare", "alone.aut", file, "-e", "strong"]).expect(0, &[]);
            }
        }
        on(&folder, "4", &["explore", &model]).expect(0, &[&folder.pahub(&["explore", &model]).out]);
    }
}

/// The verdict of each check, and the length of its evidence if it is violated.
fn verdicts(run: &Run) -> Vec<(Value, Option<usize>)> {
    let answer: Value = serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{run:?}"));
    let steps = |check: &Value| {
        check["evidence"]["steps"].as_array().filter(|_| check["verdict"] != "holds").map(Vec::len)
    };
    let checks = answer["checks"].as_array().unwrap_or_else(|| panic!("{run:?}"));
    checks.iter().map(|check| (check["verdict"].clone(), steps(check))).collect()
}

#[test]
fn verdicts_and_trails_are_those_of_one_machine() {
    let folder = Folder::with(&[]);
    let [duplicates, exclusion, jobs, turns] = [
        "alternating_bit/no_duplicates.mcf",
        "peterson/exclusion.mcf",
        "one_job_at_a_time.mcl",
        "users_take_turns.mcl",
    ]
    .map(corpus);
    let cases: [(&str, &[&str]); 10] = [
        ("faulty/philosophers.pic", &[]),
        ("faulty/philosophers.cpn", &["--deadlock"]),
        ("faulty/philosophers.mcrl2", &["-f", "[ true* ] < true > true", "-f", "< true* > [ true ] false"]),
        ("faulty/lost_update.pml", &[]),
        ("faulty/abp.lnt", &[&duplicates]),
        ("faulty/peterson.mcrl2", &[&exclusion]),
        ("peterson/peterson.lotos", &["--deadlock", &exclusion]),
        ("peterson/peterson.pml", &["--deadlock", "--assertions"]),
        ("printer.pic", &[&jobs, &turns]),
        ("printer.pic", &["-f", "[ true* ] ([ tau ] false or [ not tau ] false)"]),
    ];
    for (model, checks) in cases {
        let command = [&["check", "--json", "--shortest", &corpus(model)], checks].concat().join("\n");
        let command: Vec<&str> = command.lines().collect();
        let alone = folder.pahub(&command);
        for processes in ["2", "4"] {
            let shared = on(&folder, processes, &command);
            assert_eq!((shared.status, verdicts(&shared)), (alone.status, verdicts(&alone)), "{command:?}");
        }
    }
}

#[test]
fn ltl_and_formulas_without_alternation_are_checked() {
    let text = "byte x; active [2] proctype up() { x++; x++ }\nltl bounded { [] (x <= 4) }";
    let folder = Folder::with(&[
        ("up.pml", text),
        ("m.mcrl2", "act a, b; proc P = a . P + b . Q; Q = a . P + b . delta; init P;"),
    ]);
    on(&folder, "2", &["check", "up.pml"]).expect(0, &["claim bounded: holds"]);
    let ltl = |formula| on(&folder, "2", &["check", "up.pml", "--logic", "ltl", "-f", formula]);
    ltl("[] (x < 3)").expect(1, &["trace of 3 steps"]);
    ltl("[] (x == 4 -> X X X X X (x == 3))").expect(1, &[]);
    ltl("<> (x == 4)").expect(0, &[]);
    ltl("<> (x == 5)").expect(1, &["the run ends"]);
    let modal = |formula| on(&folder, "2", &["check", "m.mcrl2", "--logic", "mcf", "-f", formula]);
    modal("[true*] <true* . a> true").expect(1, &["trace of 2 steps"]);
    modal("[true*] (<true* . a> true || [true] false)").expect(0, &[]);
    modal("[a*] <true* . b . b> nu X . [true] X").expect(0, &[]);
    modal("mu X . [b] X && [a] X").expect(1, &["lasso"]);
    modal("nu X . mu Y . <b> X || <a> Y").expect(2, &["needs the whole graph"]);
}

#[test]
fn liveness_has_the_verdicts_of_one_machine() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in crate::common::seeds(5) {
        let text = crate::liveness::looping(&mut fastrand::Rng::with_seed(seed));
        let folder = Folder::with(&[("m.pml", &text)]);
        for flag in ["--fair", "--partial-order"] {
            let claims = ["a", "b", "c", "d", "e"].map(|claim| ["--ltl", claim]).concat();
            let command = [&["check", "m.pml", "--json", flag], &claims[..]].concat();
            let [alone, shared] = [folder.pahub(&command), on(&folder, "2", &command)];
            let [expected, found] = [&alone, &shared]
                .map(|run| Vec::from_iter(verdicts(run).into_iter().map(|it| it.0.to_string())));
            assert_eq!((shared.status, &found), (alone.status, &expected), "seed {seed}, {flag}:\n{text}");
            seen.extend(found);
        }
    }
    assert_eq!(seen.len(), 2, "{seen:?}");
}
#[test]
fn a_run_time_error_comes_with_its_trace() {
    let folder = Folder::with(&[]);
    let model = corpus("faulty/overflow.lnt");
    let alone = folder.pahub(&["explore", &model]);
    on(&folder, "4", &["explore", &model, "-o", "out.plts"])
        .expect(2, &[&alone.expect(2, &["trace of"]).err]);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

fn files_in(folder: &std::path::Path, prefix: &str) -> Vec<std::path::PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(prefix)).collect()
}

#[test]
fn a_sharded_file_is_read_whole_or_refused() {
    let folder = Folder::with(&[("cube.mcrl2", &CUBE.replace("60", "9"))]);
    for processes in ["2", "4"] {
        on(&folder, processes, &["explore", "cube.mcrl2", "-o", "cube.plts"])
            .expect(0, &["1000 states, 2700 transitions"]);
    }
    let parts = files_in(folder.path(), "cube.plts.");
    assert_eq!(parts.len(), 4, "those of the first run are gone");
    let reduce = ["reduce", "cube.plts", "-e", "weak", "--hide", "up(1)", "--cut", "up(2)"];
    let both = || [folder.pahub(&reduce), on(&folder, "2", &reduce)];
    both().iter().for_each(|run| _ = run.expect(0, &["10 states, 9 transitions"]));
    std::fs::copy(&parts[1], &parts[0]).unwrap();
    both().iter().for_each(|run| _ = run.expect(2, &["damaged"]));
    std::fs::remove_file(&parts[0]).unwrap();
    both().iter().for_each(|run| _ = run.expect(2, &[parts[0].file_name().unwrap().to_str().unwrap()]));
}

/// A folder with a file `hosts` for so many processes.
fn with_hosts(processes: usize, files: &[(&str, &str)]) -> Folder {
    let listeners: Vec<_> = (0..processes).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    let hosts: String =
        listeners.iter().map(|listener| format!("{}\r\n", listener.local_addr().unwrap())).collect();
    Folder::with(&[files, &[("hosts", &hosts)]].concat())
}

/// It is told its number as Slurm would.
fn start(folder: &Folder, process: usize, arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pahub"));
    command.args(arguments).args(["--hosts", "hosts", "--threads", "1", "--timeout", "300"]);
    command.env("SLURM_PROCID", process.to_string()).current_dir(folder.path());
    command.env("XDG_CONFIG_HOME", folder.path());
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn end(child: Child) -> Run {
    Run::from(child.wait_with_output().unwrap())
}

#[test]
fn processes_with_different_models_do_not_start() {
    let folder =
        with_hosts(3, &[("a.mcrl2", CUBE), ("copy.mcrl2", CUBE), ("b.mcrl2", &CUBE.replace("60", "59"))]);
    let run = |models: [&str; 3]| {
        [0, 1, 2].map(|process| start(&folder, process, &["explore", models[process]])).map(end)
    };
    run(["a.mcrl2", "a.mcrl2", "b.mcrl2"]).iter().for_each(|run| _ = run.expect(2, &["has another model"]));
    let runs = run(["a.mcrl2", "copy.mcrl2", "a.mcrl2"]);
    assert_eq!(
        runs.map(|run| (run.status, run.out)),
        ["226981 states, 669780 transitions\n", "", ""].map(|out| (0, out.to_owned()))
    );
}

#[cfg(unix)]
#[test]
fn only_those_who_know_the_secret_take_part() {
    use std::os::unix::fs::PermissionsExt;
    let folder =
        with_hosts(2, &[("m.mcrl2", &CUBE.replace("60", "1")), ("other", "a secret of another user")]);
    let with_other = ["explore", "m.mcrl2", "--secret-file", "other"];
    let set_mode =
        |mode| std::fs::set_permissions(folder.path().join("other"), PermissionsExt::from_mode(mode));
    set_mode(0o640).unwrap();
    end(start(&folder, 1, &with_other)).expect(2, &["chmod 600"]);
    set_mode(0o600).unwrap();

    let first = start(&folder, 0, &["explore", "m.mcrl2"]);
    end(start(&folder, 1, &with_other)).expect(2, &["does not share this one's secret"]);
    let hosts = folder.read("hosts");
    let call = || TcpStream::connect(hosts.lines().next().unwrap()).unwrap();
    let _silent = call();
    let mut noisy = call();
    noisy.write_all(&[7; 40]).unwrap();
    assert_eq!(noisy.read_to_end(&mut Vec::new()).unwrap(), 40, "it is told a challenge and no more");
    end(start(&folder, 1, &["explore", "m.mcrl2"])).expect(0, &[]);
    end(first).expect(0, &["8 states, 12 transitions"]);
    let made = folder.path().join("pahub/secret").metadata().unwrap();
    assert_eq!(made.permissions().mode() & 0o777, 0o600);
}

#[cfg(unix)]
#[test]
fn a_lost_process_ends_the_others_without_a_verdict() {
    for (signal, cause) in [("KILL", "closed"), ("STOP", "silent")] {
        let folder = with_hosts(3, &[("endless.mcrl2", ENDLESS)]);
        let arguments = ["check", "endless.mcrl2", "--checkpoint", "saved"];
        let [first, mut lost, last] = [0, 1, 2].map(|process| start(&folder, process, &arguments));
        let deadline = Instant::now() + Duration::from_secs(60);
        while files_in(&folder.path().join("saved"), "search").len() < 3 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        folder.run(Command::new("sh").args(["-c", &format!("kill -{signal} {}", lost.id())])).expect(0, &[]);
        let others = [first, last].map(end);
        lost.kill().and_then(|()| lost.wait()).unwrap();
        for run in others {
            assert_eq!(run.expect(2, &["process 1 at 127.0.0.1", "was lost", cause]).out, "");
        }
    }
}

#[test]
fn a_run_resumes_from_its_last_finished_level() {
    let folder = Folder::with(&[("cube.mcrl2", &CUBE.replace("60", "19"))]);
    let saved = || files_in(&folder.path().join("saved"), "search");
    folder.pahub(&["explore", "cube.mcrl2", "-o", "alone.aut"]).expect(0, &[]);
    for processes in ["1", "2"] {
        let command = ["explore", "cube.mcrl2", "-o", "resumed.plts", "--checkpoint", "saved"];
        let run = |more: &[&str]| on(&folder, processes, &[&command, more].concat());
        run(&["--max-states", "2000"]).expect(3, &[]);
        run(&["--max-states", "6000"]).expect(3, &["resumes after"]);
        let file = std::fs::File::options().write(true).open(&saved()[0]).unwrap();
        file.set_len(file.metadata().unwrap().len() * 2 / 3).unwrap();
        run(&["--hide", "up"]).expect(2, &["is of another model, command, options"]);
        on(&folder, if processes == "1" { "2" } else { "1" }, &command).expect(2, &["workers"]);
        run(&[]).expect(0, &["resumes after", "8000 states, 22800 transitions"]);
        folder.pahub(&["compare", "alone.aut", "resumed.plts", "-e", "strong"]).expect(0, &[]);
        assert!(saved().is_empty());
    }
    let check = ["check", "cube.mcrl2", "--deadlock", "--no-partial-order", "--checkpoint", "saved"];
    folder.pahub(&[&check[..], &["--max-states", "4000"]].concat()).expect(3, &[]);
    folder.pahub(&check).expect(1, &["resumes after", "trace of 57 steps"]);
}
