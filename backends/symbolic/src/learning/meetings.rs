//! Moves that happen together. Each has been met in a reachable state, but not necessarily in the same one as its partners.
//!
//! A closed move whose offers fix all the values of a rule is an *anchor*, and any other move is *loose*. A *meeting* is a rule
//! with the values of some anchor. Its steps are a product with one factor for each role, so a meeting of sixty components
//! costs sixty small relations. All else is a *party*, with one move in each role, which the engine joins: moves that are all
//! loose, and moves of which one is *irregular*, because its step takes more than its own writes.

use pahub_data::Value;
use pahub_engine::groups::{Groups, Move, Mover, Rule, RuleFacts, Seat};
use rustc_hash::FxHashMap;

use super::lessons::{Heap, Lessons, add_mover, touch};
use crate::diagrams::{Fallible, Forest, Path, Pattern, Patterns, Test, Touch};

pub(super) struct Party {
    pub rule: Rule,
    pub moves: Vec<Move>,
    /// The states that have all the moves.
    pub cube: Path,
}

/// A move with its cube.
struct Known<'p> {
    own: Move,
    cube: Path,
    offers: &'p [Value],
}

/// A known move, by its index, in some role.
#[derive(Clone, Copy)]
struct Player {
    known: usize,
    is_anchor: bool,
}

/// The moves that fit one role of a meeting.
#[derive(Default)]
struct Players {
    regular: Vec<Player>,
    irregular: Vec<Player>,
    /// The paths of the regular ones.
    anchors: Heap,
    loose: Heap,
    /// The lowest level at which one of those paths begins.
    lowest_top: Option<u32>,
}

struct Meeting {
    values: Vec<Value>,
    note: u32,
    is_free: bool,
    roles: Vec<Players>,
    /// Whether it has gained steps since saturation was told of them.
    has_changed: bool,
}

struct KnownRule<'p> {
    facts: RuleFacts<'p>,
    /// By role.
    loose: Vec<Vec<Player>>,
    /// Indices of meetings.
    meetings: Vec<usize>,
    by_values: FxHashMap<Vec<Value>, usize>,
}

pub(super) struct Meetings<'p> {
    known: Vec<Known<'p>>,
    rules: FxHashMap<Rule, KnownRule<'p>>,
    list: Vec<Meeting>,
    /// By level: meetings with new steps, of which none begins lower. Their products wait until saturation is there.
    changed: Vec<Vec<usize>>,
    tells_movers: bool,
}

type Means<'a, 'p> = (&'a mut Groups<'p>, &'a mut Lessons<'p>);

/// Fills the holes in some values by the offers of a role. False if they disagree.
fn agree(values: &mut [Value], indices: &[u32], offers: &[Value]) -> bool {
    indices.iter().zip(offers).filter(|(_, offer)| **offer != Value::HOLE).all(|(&index, &offer)| {
        let value = &mut values[index as usize];
        *value = if *value == Value::HOLE { offer } else { *value };
        *value == offer
    })
}

/// Whether the offers of a role fit values that have no holes.
fn fits(values: &[Value], indices: &[u32], offers: &[Value]) -> bool {
    indices.iter().zip(offers).all(|(&index, &offer)| offer == Value::HOLE || offer == values[index as usize])
}

/// The states that are in both cubes, unless there are none.
fn both(cube: &[Touch], other: &[Touch]) -> Option<Path> {
    let mut both = cube.to_vec();
    for &Touch { level, test, .. } in other {
        let known = std::mem::replace(&mut touch(&mut both, level).test, test);
        if known != test && known != Test::ANY {
            return None;
        }
    }
    Some(both)
}

impl Meeting {
    /// One move for each role, of which at least one is an anchor. Loose moves alone may not come to these values.
    fn product(&mut self, patterns: &mut Patterns) -> Pattern {
        let mut anchored = Pattern::NONE;
        let mut loose = Pattern::END;
        for role in self.roles.iter_mut() {
            let anchors = role.anchors.pattern(patterns);
            let others = role.loose.pattern(patterns);
            let all = patterns.union(vec![anchors, others]);
            let parts = vec![patterns.product(anchored, all), patterns.product(loose, anchors)];
            anchored = patterns.union(parts);
            loose = patterns.product(loose, others);
        }
        anchored
    }
}

/// Lists the parties that take their moves from some candidates.
struct Casting<'a, 'p> {
    rule: Rule,
    facts: &'a RuleFacts<'p>,
    known: &'a [Known<'p>],
    /// By role, in two parts.
    candidates: Vec<[&'a [Player]; 2]>,
    needs_anchor: bool,
    forest: &'a mut Forest,
    parties: &'a mut Vec<Party>,
}

impl Casting<'_, '_> {
    fn run(&mut self) -> Fallible {
        if self.candidates.iter().any(|[first, second]| first.is_empty() && second.is_empty()) {
            return Ok(());
        }
        self.extend(&mut Vec::new(), &[], &vec![Value::HOLE; self.facts.values])
    }

    fn extend(&mut self, cast: &mut Vec<Player>, cube: &[Touch], values: &[Value]) -> Fallible {
        let known = self.known;
        let Some(role) = self.facts.roles.get(cast.len()) else {
            if !self.needs_anchor || cast.iter().any(|player| player.is_anchor) {
                let moves = cast.iter().map(|player| known[player.known].own).collect();
                self.parties.push(Party { rule: self.rule, moves, cube: cube.to_vec() });
            }
            return Ok(());
        };
        let mut wider = values.to_vec();
        for &player in self.candidates[cast.len()].into_iter().flatten() {
            self.forest.spend(2)?;
            let own = &known[player.known];
            let mut earlier = cast.iter().map(|other| known[other.known].own.position());
            let is_mirrored = role.is_twin && earlier.clone().next_back() > Some(own.own.position());
            wider.copy_from_slice(values);
            if is_mirrored
                || earlier.any(|position| position == own.own.position())
                || self.facts.is_separable && !agree(&mut wider, role.offers, own.offers)
            {
                continue;
            }
            if let Some(cube) = both(cube, &own.cube) {
                cast.push(player);
                self.extend(cast, &cube, &wider)?;
                cast.pop();
            }
        }
        Ok(())
    }
}

impl<'p> Meetings<'p> {
    pub fn new(levels: usize, tells_movers: bool) -> Meetings<'p> {
        Meetings {
            known: Vec::new(),
            rules: FxHashMap::default(),
            list: Vec::new(),
            changed: vec![Vec::new(); levels],
            tells_movers,
        }
    }

    /// Takes in a new move, and adds the parties that it makes with the earlier ones.
    pub fn admit(
        &mut self,
        shape: u32,
        own: Move,
        cube: Path,
        (groups, lessons): Means<'_, 'p>,
        forest: &mut Forest,
        parties: &mut Vec<Party>,
    ) -> Fallible {
        let known = self.known.len();
        let offers = groups.offers(own);
        for seat in groups.seats(shape, own) {
            let rule = self.rules.entry(seat.rule).or_insert_with(|| {
                let facts = groups.facts(seat.rule);
                let loose = vec![Vec::new(); facts.roles.len()];
                KnownRule { facts, loose, meetings: Vec::new(), by_values: FxHashMap::default() }
            });
            if rule.facts.roles.len() == 1 {
                parties.push(Party { rule: seat.rule, moves: vec![own], cube: cube.clone() });
                continue;
            } else if self.known.len() == known {
                self.known.push(Known { own, cube: cube.clone(), offers });
            }
            let indices = rule.facts.roles[seat.role].offers;
            let mut values = vec![Value::HOLE; rule.facts.values];
            if rule.facts.is_separable && !agree(&mut values, indices, offers) {
                continue;
            }
            let is_anchor =
                rule.facts.is_separable && groups.is_closed(own) && !values.contains(&Value::HOLE);
            let player = Player { known, is_anchor };
            forest.spend(16 + rule.meetings.len() * usize::from(!is_anchor))?;
            let meetings = if is_anchor {
                vec![self.meeting(seat.rule, values, (groups, lessons))]
            } else {
                rule.loose[seat.role].push(player);
                let mut candidates: Vec<[&[Player]; 2]> =
                    rule.loose.iter().map(|all| [&all[..], &[]]).collect();
                candidates[seat.role][0] = std::slice::from_ref(&player);
                let facts = &rule.facts;
                Casting {
                    rule: seat.rule,
                    facts,
                    known: &self.known,
                    candidates,
                    needs_anchor: false,
                    forest,
                    parties,
                }
                .run()?;
                rule.meetings
                    .iter()
                    .copied()
                    .filter(|&it| fits(&self.list[it].values, indices, offers))
                    .collect()
            };
            for meeting in meetings {
                let is_regular = self.seat(meeting, seat, player, (groups, lessons));
                self.cast_irregular(meeting, seat, (player, is_regular), forest, parties)?;
            }
        }
        Ok(())
    }

    /// The index of the meeting of a rule with some values.
    fn meeting(&mut self, rule: Rule, values: Vec<Value>, (groups, lessons): Means<'_, 'p>) -> usize {
        let own = self.rules.get_mut(&rule).expect("a move has been seated in it");
        if let Some(&known) = own.by_values.get(&values) {
            return known;
        }
        let index = self.list.len();
        own.meetings.push(index);
        own.by_values.insert(values.clone(), index);
        let mut guests = Vec::new();
        for (role, (facts, loose)) in own.facts.roles.iter().zip(&own.loose).enumerate() {
            let fitting =
                loose.iter().filter(|player| fits(&values, facts.offers, self.known[player.known].offers));
            guests.extend(fitting.map(|&player| (Seat { rule, role }, player)));
        }
        let note = lessons.note(groups.label(rule, &values), own.facts.fails);
        let roles = own.loose.iter().map(|_| Players::default()).collect();
        self.list.push(Meeting {
            values,
            note,
            is_free: lessons.is_free(0, note),
            roles,
            has_changed: false,
        });
        guests.into_iter().for_each(|(seat, player)| _ = self.seat(index, seat, player, (groups, lessons)));
        index
    }

    /// Adds a move to a meeting, and tells whether it is regular there.
    fn seat(&mut self, index: usize, seat: Seat, player: Player, (groups, lessons): Means<'_, 'p>) -> bool {
        let meeting = &mut self.list[index];
        let role = &self.rules[&seat.rule].facts.roles[seat.role];
        let known = &self.known[player.known];
        let offers: Vec<Value> = role.offers.iter().map(|&index| meeting.values[index as usize]).collect();
        let players = &mut meeting.roles[seat.role];
        let Some(outcomes) = groups.complete(seat.rule, known.own, &offers) else {
            players.irregular.push(player);
            return false;
        };
        players.regular.push(player);
        let mut own_top = None;
        for writes in outcomes {
            let mut path = lessons.path(&known.cube, &writes, groups);
            own_top = own_top.max(Some(path[0].level));
            if self.tells_movers {
                add_mover(&mut path, Mover { position: known.own.position(), is_active: !role.is_passive });
            }
            if player.is_anchor { &mut players.anchors } else { &mut players.loose }.paths.push(path);
        }
        players.lowest_top = players.lowest_top.max(own_top);
        // A step begins where the highest of its moves does. There is none while a role has no path.
        let lowest = meeting.roles.iter().map(|players| players.lowest_top).chain([own_top]).min().flatten();
        let has_anchor = meeting.roles.iter().any(|players| !players.anchors.is_empty());
        if let Some(level) = lowest.filter(|_| meeting.is_free && has_anchor) {
            meeting.has_changed = true;
            self.changed[level as usize].push(index);
        }
        true
    }

    /// Adds the parties of a meeting that have a new player and an irregular one. Each has a first role that is irregular.
    fn cast_irregular(
        &self,
        index: usize,
        seat: Seat,
        (player, is_regular): (Player, bool),
        forest: &mut Forest,
        parties: &mut Vec<Party>,
    ) -> Fallible {
        let roles = &self.list[index].roles;
        let facts = &self.rules[&seat.rule].facts;
        for first in (0..roles.len()).filter(|&first| !roles[first].irregular.is_empty()) {
            if first == seat.role && is_regular || first > seat.role && !is_regular {
                continue;
            }
            let of_role = |role: usize| -> [&[Player]; 2] {
                let Players { regular, irregular, .. } = &roles[role];
                match role.cmp(&first) {
                    _ if role == seat.role => [std::slice::from_ref(&player), &[]],
                    std::cmp::Ordering::Less => [regular, &[]],
                    std::cmp::Ordering::Equal => [&[], irregular],
                    std::cmp::Ordering::Greater => [regular, irregular],
                }
            };
            let candidates = (0..roles.len()).map(of_role).collect();
            Casting {
                rule: seat.rule,
                facts,
                known: &self.known,
                candidates,
                needs_anchor: true,
                forest,
                parties,
            }
            .run()?;
        }
        Ok(())
    }

    /// The relations of the meetings whose new steps saturation needs at a level.
    pub fn take_changed(&mut self, level: u32, patterns: &mut Patterns) -> Vec<Pattern> {
        let mut relations = Vec::new();
        for index in self.changed[level as usize].drain(..) {
            let meeting = &mut self.list[index];
            if std::mem::take(&mut meeting.has_changed) {
                let product = meeting.product(patterns);
                relations.push(if self.tells_movers { patterns.bare(product) } else { product });
            }
        }
        relations
    }

    /// The steps of all meetings, with their notes.
    pub fn steps(&mut self, patterns: &mut Patterns) -> Pattern {
        let noted = |meeting: &mut Meeting| {
            let product = meeting.product(patterns);
            let note = patterns.of_paths(vec![vec![Touch::note(meeting.note)]]);
            patterns.product(product, note)
        };
        let all = self.list.iter_mut().map(noted).collect();
        patterns.union(all)
    }
}
