//! A translation keeps the processes, the data and the comments of its source, and grows as that does.

use crate::common::Folder;

const PRINTER: &str = include_str!("../corpus/printer.pic");

const STOCK: &str = "mtype = { small, large };
    chan orders = [1] of { mtype };
    byte sold;
    active proctype Buyer() { do :: orders!small :: sold < 2 -> orders!large od }
    active proctype Seller() { mtype size; do :: orders?size; atomic { sold++; sold = sold % 3 } od }";

/// The text of a translation that `--verify` has accepted.
#[track_caller]
fn verified((file, text): (&str, &str), target: &str, flags: &[&str]) -> String {
    let folder = Folder::with(&[(file, text)]);
    let output = format!("out.{target}");
    folder
        .pahub(&[&["translate", file, "-o", &output, "--verify"], flags].concat())
        .expect(0, &["equivalent"]);
    folder.read(&output)
}

/// The text from the start of a definition to the empty line after it.
#[track_caller]
fn definition<'a>(text: &'a str, start: &str) -> &'a str {
    let from = text.find(&format!("\n{start}")).unwrap_or_else(|| panic!("no `{start}` in\n{text}"));
    text[from..].split("\n\n").next().unwrap()
}

/// Each process is called in the composition, and has a word of its own behaviour in its body.
#[track_caller]
fn keeps(source: (&str, &str), target: &str, processes: &[(&str, &str)]) {
    let text = verified(source, target, &[]);
    let (keyword, top) = if target == "lnt" { ("process", "process MAIN") } else { ("proc", "init ") };
    let composition = definition(&text, top);
    assert!(composition.contains("||"), "{text}");
    for (name, word) in processes {
        assert!(composition.contains(name), "{name} is not composed in\n{text}");
        let own = definition(&text, &format!("{keyword} {name}"));
        let (_, body) = own.split_once(if target == "lnt" { " is\n" } else { " =" }).unwrap();
        assert!(body.contains(word), "{name} lacks `{word}` in\n{text}");
    }
}

#[test]
fn a_kept_process_holds_its_own_actions_under_the_parallel_operator() {
    for target in ["lnt", "mcrl2"] {
        keeps(("m.pic", PRINTER), target, &[("User", "ask"), ("Printer", "finish")]);
        let processes = [
            ("Buyer", "large"),
            ("Seller", "orders"),
            ("Buffer_orders", "orders"),
            ("Variable_sold", "sold"),
        ];
        keeps(("m.pml", STOCK), target, &processes);
        let started = "proctype Worker(byte n) { assert(n == 1) } init { run Worker(1); run Worker(2) }";
        keeps(("m.pml", started), target, &[("Worker", "assertion_failed")]);
        let handed_on =
            "agent Maker(c) = (^n) 'c<n>.Maker(c)\nagent Keeper(c, old) = c(x).[x != old] 'fresh.Keeper(c, x)
            agent Main = (^c) (Maker(c) | Keeper(c, c))";
        keeps(("m.pic", handed_on), target, &[("Maker", "c"), ("Keeper", "fresh")]);
    }
    let link = "act s, r, c, show: Bool; proc Source(b: Bool) = s(b) . Source(!b); Sink = sum b: Bool . r(b) . show(b) . Sink;
        init allow({c, show}, comm({s | r -> c}, Source(true) || Sink));";
    keeps(("m.mcrl2", link), "lnt", &[("Source", "c (b)"), ("Sink", "show (b)")]);
}

#[test]
fn a_step_that_waits_for_all_others_keeps_the_processes() {
    let retries = "chan link = [1] of { bit }; chan back = [0] of { bit };
        active proctype Sender() { byte tries; do :: tries < 2 -> link!1; if :: back?1 -> break :: timeout -> tries++ fi od }
        active proctype Receiver() { do :: link?1; if :: back!1 :: skip fi od }";
    let ranked = "byte n;
        active proctype Urgent() priority 5 { do :: n == 1 -> n = 2 od }
        active [2] proctype Idle() priority 2 { do :: atomic { n == 0 -> n = 1; n = 3 } :: n >= 2 -> n = 0 od }";
    let choosy = "chan c = [0] of { byte }; bit missed;
        active [2] proctype Peer() { byte want = _pid; do :: c?eval(want) -> want = 1 - want :: skip; if :: c!0 :: else -> missed = 1 fi od }";
    for target in ["lnt", "mcrl2"] {
        keeps(("m.pml", retries), target, &[("Sender", "can_move"), ("Receiver", "link_receive")]);
        keeps(("m.pml", ranked), target, &[("Urgent", "n"), ("Idle", "n")]);
        keeps(("m.pml", choosy), target, &[("Peer", "missed")]);
        let observed = verified(("m.pml", retries), target, &["--observe"]);
        assert!(observed.contains("Observer") && !observed.contains("System"), "{observed}");
    }
}

/// Nothing can try all the values of an `int`, so `--verify` fails where two processes wait for each other's offers.
#[test]
fn a_message_from_an_array_of_buffers_is_never_guessed() {
    let writers = "chan q[2] = [1] of { int, int }; chan r[2] = [1] of { int }; chan c = [0] of { int }; int total; bit turn;
        active [2] proctype Put() { do :: q[_pid]!_pid,1 od }";
    let readers = [
        "do :: atomic { q[side]?a,b; total = (total + a + b) % 3 }; side = 1 - side od",
        "do :: atomic { q[1]?a,b; total = (total + a + b) % 3 } od",
        "do :: atomic { q[side]?a,1; total = (total + a) % 3 }; side = 1 - side od",
        "do :: q[turn]?a,b; assert(a < b + 1) :: turn = 1 - turn od",
        "do :: r[side]!2; atomic { r[side]?a; q[side]?a,b }; side = a od",
    ];
    for target in ["lnt", "mcrl2"] {
        for reader in readers {
            let source = format!(
                "{writers} active proctype Get() {{ bit side; int a, b; {reader} }}
                active proctype Reset() {{ do :: total == 2 -> total = 0 :: turn = 0 :: r[0]?_ od }}"
            );
            keeps(("m.pml", &source), target, &[("Put", "q_send"), ("Get", "q_receive")]);
        }
    }
}

#[test]
fn a_rendezvous_whose_sides_both_compute_guesses_only_a_few_values() {
    let source = |ty: &str, sent: &str, stored: &str| {
        format!(
            "chan c = [0] of {{ {ty} }}; {ty} x, y;
            active proctype Tell() {{ do :: c!{sent} :: x = y od }}
            active proctype Hear() {{ {ty} v; do :: atomic {{ c?v; y = {stored} }} :: x = 0 od }}"
        )
    };
    let kept = [("Tell", "c_"), ("Hear", "c_")];
    for target in ["lnt", "mcrl2"] {
        let text = verified(("m.pml", &source("int", "x + 1", "(v + y) % 3")), target, &[]);
        assert!(text.contains("System") && text.contains("both sides"), "{text}");
        keeps(("m.pml", &source("int", "x", "(v + y + 1) % 3")), target, &kept);
        keeps(("m.pml", &source("int", "(x + 1) % 3", "v")), target, &kept);
    }
    keeps(("m.pml", &source("byte", "x + 1", "(v + y) % 3")), "lnt", &kept);
    verified(("m.pml", &source("byte", "x + 1", "(v + y) % 3")), "mcrl2", &[]);
    // Both sides compute the index, so neither waits for the other to give it.
    let indexed = "chan c[2] = [0] of { int }; int y; bit turn;
        active proctype Tell() { do :: c[1 - turn]!2 :: turn = 1 - turn od }
        active proctype Hear() { int v; do :: atomic { c[1 - turn]?v; y = (v + y) % 3 } :: y = 0 od }
        active proctype Watch() { do :: y == 2 -> y = 1 od }";
    for target in ["lnt", "mcrl2"] {
        keeps(("m.pml", indexed), target, &kept);
    }
}

#[test]
fn equal_helpers_are_one_function() {
    let source = "byte cells[2];
        active proctype P() { byte i; do :: cells[0] = (i < 2 -> cells[i] : 1) + 1; cells[0] = 0; i = (i + 1) % 3 od }
        active proctype Q() { byte k; do :: (k < 2 -> cells[k] : 1) == 1 -> k = (k + 1) % 3
            :: (k < 2 -> cells[k] : 1) == 0 -> k = 2 :: (k < 2 -> cells[k] : 7) == 7 -> k = 0 od }";
    let text = verified(("m.pml", source), "lnt", &[]);
    let helpers = text.lines().filter(|line| line.starts_with("function") && line.contains("_value"));
    assert_eq!(helpers.count(), 2, "{text}");
}

#[test]
fn a_loop_with_a_counter_starts_so_many_waiting_processes() {
    let source = "byte total, next; byte workers = 3;
        proctype Worker(byte share) { total = total + share }
        init { do :: next < workers -> run Worker(next); next++ :: else -> break od; timeout; assert(total == 3) }";
    for (target, top) in [("lnt", "process MAIN"), ("mcrl2", "init ")] {
        let text = verified(("m.pml", source), target, &[]);
        let calls = if target == "lnt" { " Worker [" } else { " Worker(" };
        assert_eq!(definition(&text, top).matches(calls).count(), 3, "{text}");
    }
    let endless =
        "proctype Worker() { skip } active proctype Boss() { do :: _nr_pr == 1 -> run Worker() od }";
    assert!(verified(("m.pml", endless), "lnt", &[]).contains("no small bound"));
}

#[test]
fn an_atomic_loop_that_depends_on_data_keeps_the_processes() {
    let writer = "byte a[3], n = 1, best; active proctype Writer() { do :: a[n - 1] = n :: n < 3 -> n++ od }";
    let searches = "active proctype Reader() { byte i, most; do :: d_step { i = 0; most = 0;
        do :: i < n -> if :: a[i] > most -> most = a[i] :: else fi; i++ :: else -> break od }; best = most od }";
    let clears = "active proctype Reader() { byte i;
        do :: atomic { i = 0; do :: i < n -> a[i] = 0; i++ :: else -> break od }; best = i od }";
    let counts = "active proctype Reader() { byte i, most; do :: atomic { i = 0; most = 0;
        do :: i < n -> most = most + 2; i++ :: else -> break od }; best = most od }";
    for target in ["lnt", "mcrl2"] {
        for reader in [searches, clears, counts] {
            keeps(("m.pml", &format!("{writer} {reader}")), target, &[("Writer", "n"), ("Reader", "read_")]);
        }
    }
    assert!(verified(("m.pml", &format!("{writer} {counts}")), "lnt", &[]).contains("function loop_Reader"));
}

#[test]
fn a_typedef_is_a_record() {
    let source = "/* A board. */\n\n/* A square. */\ntypedef Point { byte x = 1; bit y };
        typedef Path { Point steps[2]; byte length };
        Point here; Path paths[2]; chan c = [1] of { Point };
        active proctype Mover() { Point mine; do :: here.x < 2 -> here.x++; mine.x = here.x; c!mine :: paths[1].steps[here.y].y -> break od }
        active proctype Logger() { Point got; do :: c?got -> atomic { here.y = 1; paths[got.x % 2].steps[1].y = 1; paths[1].steps[1].y = got.x % 2 } od }";
    let lnt = verified(("m.pml", source), "lnt", &[]);
    for text in [
        "-- A square.\ntype Point is Point (x: Byte, y: Bit)",
        "here: Point",
        "mine: Point",
        "paths: Path_Array",
    ] {
        assert!(lnt.contains(text), "no `{text}` in\n{lnt}");
    }
    let mcrl2 = verified(("m.pml", source), "mcrl2", &[]);
    for text in ["% A square.", "Point = struct Point(", "here: Point", "paths: List(Path)"] {
        assert!(mcrl2.contains(text), "no `{text}` in\n{mcrl2}");
    }
}

#[test]
fn comments_on_data_come_along() {
    let source = "% A lamp.\n\n% How it can be.\nsort Light = struct dark | lit;\n% The other way.\nmap flip: Light -> Light;
        eqn flip(dark) = lit; flip(lit) = dark;\nact show: Light;\nproc Lamp(l: Light) = show(l) . Lamp(flip(l));\ninit Lamp(dark);";
    let lnt = verified(("m.mcrl2", source), "lnt", &[]);
    assert!(
        lnt.contains("-- How it can be.\ntype Light") && lnt.contains("-- The other way.\nfunction flip"),
        "{lnt}"
    );
    let back = verified(("m.lnt", &lnt.replace("module out", "module m")), "mcrl2", &[]);
    assert!(back.contains("% How it can be.\n     Light =") && back.contains("% The other way.\n"), "{back}");
    let owned = "byte n; /* the rounds so far */\nactive proctype Own() { do :: n < 2 -> n++ od }";
    assert!(verified(("m.pml", owned), "lnt", &[]).contains("-- n: the rounds so far\nprocess Own"));
}

#[test]
fn a_maker_takes_the_name_that_it_is_the_last_to_drop() {
    let source = "agent Maker(c, old) = (^new) 'c<new>.Maker(c, new) + [old = c] 'first.Maker(c, old)
        agent Sink(c) = c(x).Sink(c)
        agent Main = (^c) (Maker(c, c) | Sink(c))";
    for target in ["lnt", "mcrl2"] {
        let file = format!("m.{target}");
        let text = verified(("m.pic", source), target, &[]).replace("module out", "module m");
        // The maker holds `c`, and from then on a name of its own.
        Folder::with(&[(&file, &text)]).pahub(&["explore", &file]).expect(0, &["2 states"]);
    }
}

#[test]
fn no_sum_of_mcrl2_ranges_over_the_processes_of_a_pool() {
    let source = "proctype Part(chan up; byte depth) { chan down = [0] of { byte }; byte got;
            if :: depth == 0 -> up!1 :: else -> run Part(down, depth - 1); down?got; up!got + depth fi }
        init { chan top = [0] of { byte }; byte all; run Part(top, 2); top?all }";
    let text = verified(("m.pml", source), "mcrl2", &[]);
    let sums = text.split("sum ").skip(1).filter_map(|rest| rest.split(" .").next());
    assert!(text.contains("Part_pool") && sums.clone().count() > 0, "{text}");
    assert!(sums.into_iter().all(|variables| !variables.contains("List(Part_Place)")), "{text}");
}

#[test]
fn a_long_table_has_only_its_used_cells_in_mcrl2() {
    let source = "byte table[200]; byte at;
        active [2] proctype Marker() { do :: at < 3 -> table[at % 3 * 2] = 1 - table[at % 3 * 2] :: at = (at + 1) % 3 od }";
    let text = verified(("m.pml", source), "mcrl2", &[]);
    assert!(text.contains("with_cell") && !text.contains("fill("), "{text}");
}

#[test]
fn the_readme_shows_the_printer_as_it_is_translated() {
    let text = verified(("printer.pic", PRINTER), "lnt", &[]);
    assert!(text.lines().count() <= 70, "{text}");
    for line in definition(&text, "process User").lines().chain(definition(&text, "process Printer").lines())
    {
        assert!(include_str!("../README.md").contains(line), "the README lacks `{line}`");
    }
}

#[test]
fn an_mtype_is_an_enumeration_and_a_byte_a_range() {
    let text = verified(("m.pml", STOCK), "lnt", &[]);
    assert!(definition(&text, "type mtype").contains("large"), "{text}");
    assert!(text.contains("type Byte is range 0 ... 255 of Nat"), "{text}");
}

#[test]
fn comments_stay_with_what_they_are_about() {
    let source = "/* A counter\n * for two. */\n\nbyte n; // how many came\n\n/* Counts once. */\nactive [2] proctype Guest() {
        n < 2;\n /* ring *) \u{b} init a; */\n n++\n}";
    for (target, mark, keyword) in [("lnt", "--", "process"), ("mcrl2", "%", "proc")] {
        let text = verified(("m.pml", source), target, &[]);
        assert!(text.contains(&format!("{mark} A counter\n{mark} for two.\n")), "{text}");
        assert!(text.contains(&format!("{mark} how many came\n{keyword} Variable_n")), "{text}");
        assert!(
            definition(&text, &format!("{mark} Counts once.\n{keyword} Guest")).contains("ring *)   init a;")
        );
    }
    let folder = Folder::with(&[("m.pml", source)]);
    folder.pahub(&["translate", "m.pml", "-o", "m.pir"]).expect(0, &[]);
    folder
        .pahub(&["translate", "m.pir", "--to", "lnt"])
        .expect(0, &["-- Counts once.", "-- ring", "-- A counter"]);
}

#[test]
fn a_renaming_file_gives_the_labels_and_never_replaces_a_foreign_one() {
    let folder = Folder::with(&[("m.pml", STOCK), ("plain.pic", PRINTER)]);
    folder.pahub(&["translate", "m.pml", "--to", "lnt"]).expect(0, &["-- rename\n-- \""]);
    folder.pahub(&["translate", "m.pml", "-o", "out.lnt"]).expect(0, &[]);
    let size = |arguments: &[&str]| {
        folder.pahub(&[&["reduce", "-e", "strong"], arguments].concat()).expect(0, &[]).out.clone()
    };
    assert_eq!(size(&["out.lnt", "--rename", "out.ren"]), size(&["m.pml"]));
    folder.pahub(&["translate", "plain.pic", "-o", "out.lnt"]).expect(0, &["out.ren is removed"]);
    assert!(!folder.path().join("out.ren").exists());
    std::fs::write(folder.path().join("out.ren"), "mine").unwrap();
    folder.pahub(&["translate", "m.pml", "-o", "out.lnt"]).expect(2, &["out.ren"]);
    folder.pahub(&["translate", "plain.pic", "-o", "out.lnt"]).expect(0, &[]);
    assert_eq!(folder.read("out.ren"), "mine");
}

#[test]
fn pic2lnt_writes_the_renaming_file_too() {
    let folder = Folder::with(&[("echo.pic", "agent Main = a(x).'b<x>.Main")]);
    folder.run(std::process::Command::new(env!("CARGO_BIN_EXE_pic2lnt")).arg("echo.pic")).expect(0, &[]);
    assert!(folder.read("echo.ren").starts_with("rename\n"));
    assert!(folder.read("echo.lnt").contains("echo.ren"));
}

#[test]
fn a_coarser_relation_keeps_the_processes_whose_internal_steps_may_join() {
    let operands = (0..8).map(|it| format!("Cell({it})")).collect::<Vec<_>>().join(" || ");
    let text = format!(
        "act a: Nat; proc Cell(n: Nat) = tau . a(n) . delta + tau . delta; init allow({{a}}, {});",
        operands
    );
    let folder = Folder::with(&[("m.mcrl2", &text)]);
    let strong = folder.pahub(&["translate", "m.mcrl2", "--to", "lnt"]);
    assert!(
        strong.expect(0, &[]).out.replace("\n--", "").contains("`--modulo weak` would keep"),
        "{}",
        strong.out
    );
    let fewer = text.replace(&operands, "Cell(0) || Cell(1) || Cell(2)");
    assert!(
        definition(&verified(("m.mcrl2", &fewer), "lnt", &["--modulo", "weak"]), "process MAIN")
            .contains("|| Cell")
    );
    let folder = Folder::with(&[("m.mcrl2", &fewer)]);
    folder
        .pahub(&["translate", "m.mcrl2", "--to", "lnt", "--modulo", "weak", "--verify"])
        .expect(0, &["equivalent (weak)"]);
}

#[test]
fn the_dialect_of_2020_has_the_older_forms() {
    let text = verified(("m.pml", STOCK), "lnt", &["--lnt-dialect", "2020"]);
    assert!(text.contains("end select") && !text.contains("end alt") && text.contains("0 .. 255"), "{text}");
}

#[test]
fn a_bounded_choice_has_a_small_type() {
    let text = verified(("m.mcrl2", "act a: Nat; init sum n: Nat . (n < 3) -> a(n + 1);"), "lnt", &[]);
    assert!(text.contains("range 0 ... 2") && !text.contains("any Nat"), "{text}");
    let record = "sort Seat = struct seat(row: Nat, aisle: Bool); act take: Seat;
        init sum s: Seat . (row(s) <= 4) -> take(s);";
    assert!(verified(("m.mcrl2", record), "lnt", &[]).contains("range 0 ... 4"));
}

#[test]
fn options_that_exclude_each_other_are_a_conditional() {
    let text = "active proctype P() { byte n; do :: n < 2 -> n++ :: else -> n = 0 od }";
    let lnt = verified(("m.pml", text), "lnt", &[]);
    assert!(lnt.contains("if n < 2 then") && lnt.contains("else") && !lnt.contains("alt"), "{lnt}");
    assert!(verified(("m.pml", text), "mcrl2", &[]).contains("<>"));
}

#[test]
fn a_set_of_a_few_constants_stays_finite_in_mcrl2() {
    let text = "sort E = struct x | y; act a: Set(E); b: Bag(E);
        proc P(s: Set(E)) = a(s) . P(!s) + b(Set2Bag(s)) . P(Bag2Set(Set2Bag(s) + {y: 2})); init P({x});";
    let written = verified(("m.mcrl2", text), "mcrl2", &[]);
    assert!(written.contains("a: FSet(E)") && written.contains("b: FBag(E)"), "{written}");
}

fn lotos_ring(size: usize) -> String {
    let gates = |stem: &str| (0..size).map(|it| format!("{stem}{it}")).collect::<Vec<_>>().join(", ");
    let last = format!("C [c{0}, c0, a{0}]", size - 1);
    let cells = (1..size - 1)
        .rev()
        .fold(last, |rest, it| format!("(C [c{it}, c{0}, a{it}] |[c{0}]| {rest})", it + 1));
    format!(
        "specification R [{}] : noexit behaviour hide {} in (S [c0, c1, a0] |[c0, c1]| {cells})
         where process C [l, r, a] : noexit := l; S [l, r, a] endproc
         process S [l, r, a] : noexit := a; r; C [l, r, a] endproc endspec",
        gates("a"),
        gates("c")
    )
}

fn pi_ring(size: usize) -> String {
    let channels = (0..size).map(|it| format!("c{it}")).collect::<Vec<_>>().join(", ");
    let cells: String = (1..size).map(|it| format!(" | Cell(c{it}, c{})", (it + 1) % size)).collect();
    format!(
        "agent Cell(l, r) = l(x).Full(l, r)\nagent Full(l, r) = (^t) 'work.'r<t>.Cell(l, r)
         agent Main = (^{channels}) (Full(c0, c1){cells})"
    )
}

fn promela_ring(size: usize) -> String {
    let channels: String = (0..size).map(|at| format!("chan c{at} = [{}] of {{ bit }};\n", at % 2)).collect();
    let node = |at: usize| {
        let start = if at == 0 { ":: timeout -> c1!1" } else { "" };
        format!("active proctype P{at}() {{ bit v; do :: c{at}?v; c{}!v {start} od }}\n", (at + 1) % size)
    };
    channels + &(0..size).map(node).collect::<String>()
}

#[test]
fn a_ring_of_ten_times_the_size_has_about_ten_times_the_text() {
    for (file, ring) in
        [("m.lotos", lotos_ring as fn(usize) -> String), ("m.pic", pi_ring), ("m.pml", promela_ring)]
    {
        for target in ["lnt", "mcrl2"] {
            let small = verified((file, &ring(20)), target, &[]).len();
            let large = Folder::with(&[(file, &ring(200))]).pahub(&["translate", file, "--to", target]);
            assert!(
                large.expect(0, &[]).out.len() < 14 * small,
                "{file}, {target}: {small}, {}",
                large.out.len()
            );
        }
    }
}
