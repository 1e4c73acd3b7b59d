//! No command loses a file, and none leaves one behind.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::commands::shell;
use crate::common::Folder;

const DOOR: &str = "act open, shut; proc D = open . shut . D; init D;";
const STUCK: &str = "des (0, 2, 3)\n(0, up, 1)\n(1, jam, 2)\n";
const ENDLESS: &str = "act up: Nat; proc C(n: Nat) = up(n) . C(n + 1); init C(0);";

fn names(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.path()).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn no_output_replaces_an_input() {
    let files = [
        ("door.mcrl2", DOOR),
        ("lift.aut", STUCK),
        ("both.exp", r#""lift.aut" ||| "lift.aut""#),
        ("main.pml", "#include \"size.h\"\ninit { byte b = SIZE }"),
        ("size.h", "#define SIZE 3\n"),
        ("quiet.hide", "hide\nup\n"),
        ("way.seq", "\"up\"\n"),
        ("expected.txt", "pahub regress 1\n"),
        ("again.svl", r#""lift.aut" = reduction of "lift.aut";"#),
        ("later.svl", "% true\ndeadlock of \"lift.aut\";\n\"lift.aut\" = \"door.mcrl2\";"),
        ("self.svl", r#""both.exp" = "both.exp" ||| "lift.aut";"#),
    ];
    let folder = Folder::with(&files);
    symlink("lift.aut", folder.path().join("link.aut")).unwrap();
    for line in [
        "reduce lift.aut -o link.aut",
        "reduce lift.aut -o lift.aut --processes 2",
        "check lift.aut --evidence lift.aut",
        "check lift.aut --find way.seq --evidence way.seq",
        "compare door.mcrl2 lift.aut --html lift.aut",
        "explore both.exp -o lift.aut",
        "explore main.pml --format aut -o size.h",
        "explore lift.aut --hide quiet.hide --format aut -o quiet.hide",
        "explore - --from aut -o lift.aut < lift.aut",
        "view lift.aut --trace way.seq -o way.seq",
        "simulate lift.aut --load way.seq -o way.seq",
        "regress . --junit expected.txt",
        "regress . --junit door.mcrl2",
        "run again.svl",
        "run later.svl",
        "run self.svl",
    ] {
        shell(&folder, &format!("pahub {line}")).expect(2, &["it is an input"]);
        files.iter().for_each(|(name, text)| assert_eq!(folder.read(name), *text, "{line}"));
    }
}

#[test]
fn a_script_replaces_what_it_has_made_itself() {
    let own = "\"a.aut\" = \"door.mcrl2\";\n\"a.aut\" = branching reduction of hide \"shut\" in \"a.aut\";\n";
    let copied = "% cp a.aut b.aut\n\"b.aut\" = rename \"open\" -> \"go\" in \"b.aut\";";
    for script in [own.to_owned(), format!("{own}{copied}")] {
        let folder = Folder::with(&[("door.mcrl2", DOOR), ("s.svl", &script)]);
        (0..2).for_each(|_| _ = folder.pahub(&["run", "s.svl"]).expect(0, &[]));
        assert_eq!(folder.read("a.aut"), "des (0, 1, 1)\n(0, \"open\", 0)\n");
    }
}

#[test]
fn a_name_of_our_choice_replaces_only_what_we_wrote() {
    let folder = Folder::with(&[
        ("m.pic", "agent Main = 'a.0 | 'b.0"),
        ("lift.aut", STUCK),
        ("s.svl", r#""n.exp" = leaf strong reduction of "lift.aut" ||| "lift.aut";"#),
    ]);
    for (line, file) in [
        ("pahub view m.pic", "m.html"),
        ("pic2lnt m", "m.lnt"),
        ("pahub translate m.pic -o plan.svl", "plan_parts.lnt"),
        (
            "pahub translate m.pic --to svl > whole.svl; pahub run whole.svl && pahub translate m.pic -o m.svl",
            "m_parts.lnt",
        ),
        ("pahub run s.svl", "n.part2.bcg"),
        ("pahub manual .", "pahub-check.1"),
    ] {
        shell(&folder, &format!("{line} && {line}")).expect(0, &[]);
        let edited = if file.ends_with("lnt") {
            folder.read(file).replace("module", "module ")
        } else {
            "mine".into()
        };
        fs::write(folder.path().join(file), &edited).unwrap();
        shell(&folder, line).expect(2, &[file, "would be overwritten"]);
        assert_eq!(folder.read(file), edited);
    }
    folder.pahub(&["run", "whole.svl"]).expect(2, &["m_parts.lnt would be overwritten"]);
}

#[test]
fn an_output_keeps_its_mode_and_its_link() {
    let folder = Folder::with(&[("lift.aut", STUCK), ("shared.aut", ""), ("locked.aut", "old")]);
    let path = |name| folder.path().join(name);
    fs::set_permissions(path("shared.aut"), PermissionsExt::from_mode(0o640)).unwrap();
    fs::set_permissions(path("locked.aut"), PermissionsExt::from_mode(0o444)).unwrap();
    symlink("new.aut", path("dangling.aut")).unwrap();
    for name in ["shared.aut", "dangling.aut"] {
        folder.pahub(&["explore", "lift.aut", "-o", name]).expect(0, &[]);
    }
    assert_eq!(path("shared.aut").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(path("dangling.aut").is_symlink() && folder.read("new.aut") == folder.read("shared.aut"));
    let sharded =
        "touch own.plts; chmod 600 own.plts; pahub reduce lift.aut -o own.plts --processes 2 --threads 1";
    assert_eq!(shell(&folder, &format!("{sharded} >&2; stat -c %a own.plts*")).out, "600\n".repeat(3));
    folder.pahub(&["explore", "lift.aut", "-o", "locked.aut"]).expect(2, &["read-only"]);
    assert_eq!(folder.read("locked.aut"), "old");
}

#[test]
fn a_descriptor_is_written_where_the_shell_left_it() {
    let folder = Folder::with(&[("lift.aut", STUCK)]);
    let lts = folder.pahub(&["explore", "lift.aut", "-o", "-"]).out;
    for end in ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/5 5>> log"] {
        shell(&folder, &format!("echo first > log; pahub explore lift.aut --format aut -o {end}"))
            .expect(0, &[]);
        assert_eq!(folder.read("log"), format!("first\n{lts}"));
    }
}

#[test]
fn an_output_is_tried_before_the_search() {
    let folder = Folder::with(&[("m.mcrl2", ENDLESS), ("s.svl", r#""none/a.aut" = "m.mcrl2";"#)]);
    for line in [
        "reduce m.mcrl2 -o none/a.aut",
        "check m.mcrl2 --evidence none/a.json",
        "check m.mcrl2 --html none/a.html",
        "compare m.mcrl2 m.mcrl2 --html none/a.html",
        "view m.mcrl2 -o none/a.html",
        "run s.svl",
    ] {
        // The search would end with 3.
        shell(&folder, &format!("pahub {line} --max-states 50")).expect(2, &["none/a."]);
    }
}

#[test]
fn evidence_does_not_outlive_its_violation() {
    let script = r#""why.seq" = deadlock of "m.aut"; "not.seq" = trace comparison "m.aut" == "door.mcrl2";"#;
    let folder = Folder::with(&[("m.aut", STUCK), ("door.mcrl2", DOOR), ("s.svl", script)]);
    let line = "pahub run s.svl --no-cache; pahub check m.aut --evidence why.json --html why.svg";
    shell(&folder, line).expect(1, &[]);
    assert_eq!(names(&folder), ["door.mcrl2", "m.aut", "not.seq", "s.svl", "why.json", "why.seq", "why.svg"]);
    shell(&folder, &format!("pahub explore door.mcrl2 -o m.aut; {line}")).expect(0, &["why.json is removed"]);
    assert_eq!(names(&folder), ["door.mcrl2", "m.aut", "s.svl"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_leaves_no_file_and_no_process() {
    let script = "% (sleep 600 &)\n\"all.aut\" = \"m.mcrl2\";";
    let cases: [(&[&str], &str); 4] = [
        (&["explore", "m.mcrl2", "-o", "all.aut"], "HUP"),
        (&["explore", "m.mcrl2", "-o", "all.plts", "--processes", "2"], "TERM"),
        (&["run", "s.svl", "--no-cache"], "HUP"),
        (&["regress", ".", "--max-states", "4000000000"], "TERM"),
    ];
    for (arguments, signal) in cases {
        let folder = Folder::with(&[("m.mcrl2", ENDLESS), ("s.svl", script)]);
        let mut command = Command::new(env!("CARGO_BIN_EXE_pahub"));
        command
            .args(arguments)
            .args(["--threads", "1"])
            .current_dir(folder.path())
            .env("TMPDIR", folder.path());
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // The processes of this command are those that work in its folder.
        let working = || {
            let is_here = |entry: &fs::DirEntry| {
                entry.path().join("cwd").read_link().is_ok_and(|it| it == folder.path())
            };
            fs::read_dir("/proc").unwrap().flatten().filter(is_here).count()
        };
        let has_begun = || match arguments[..] {
            [.., "all.aut"] => names(&folder).len() > 2,
            ["run", ..] => working() >= 4,
            _ => working() >= 2,
        };
        let deadline = Instant::now() + Duration::from_secs(60);
        while !has_begun() {
            assert!(Instant::now() < deadline, "{arguments:?}");
            std::thread::sleep(Duration::from_millis(5));
        }
        shell(&Folder::with(&[]), &format!("kill -{signal} {}", child.id())).expect(0, &[]);
        assert_eq!(child.wait().unwrap().code(), Some(3), "{arguments:?}");
        assert_eq!((working(), names(&folder)), (0, vec!["m.mcrl2".into(), "s.svl".into()]), "{arguments:?}");
    }
}
