//! Each kind of colour set, as a type and some functions in ML.
//!
//! The variables of those functions have an apostrophe, so that no constant of the model is taken for one.

use super::declarations::Declared;
use super::read::ident;
use super::{Checked, ColourSet, Form};
use crate::ml::syntax::{Declaration, Expr, Kind, Pattern, PatternKind};
use crate::ml::typed::Term;
use crate::ml::{Literal, Source};
use crate::xml::Element;

/// A colour set in ML. The expressions are about a colour `v'`.
#[derive(Default)]
pub(super) struct Recipe {
    pub form: Form,
    pub is_subset: bool,
    pub declaration: String,
    pub legal: Option<String>,
    pub all: Option<String>,
    pub spelled: String,
    /// Further functions, each with its name and the rest of its declaration. They replace the general ones.
    pub functions: Vec<(String, String)>,
}

impl Recipe {
    fn new(declaration: String, spelled: &str) -> Recipe {
        Recipe { declaration, spelled: spelled.to_owned(), ..Recipe::default() }
    }

    fn with(mut self, member: &str, rest: String) -> Recipe {
        self.functions.push((member.to_owned(), rest));
        self
    }

    /// With the body of `lt`, which compares `a'` and `b'`.
    fn ordered(self, name: &str, less: &str) -> Recipe {
        self.with("lt", format!("(a' : {name}, b' : {name}) = {less}"))
    }

    fn listing(self, constants: &[&str]) -> Recipe {
        Recipe {
            form: Form::Enumeration(constants.len()),
            all: Some(format!("[{}]", constants.join(", "))),
            ..self
        }
    }
}

fn joined<T>(items: &[T], separator: &str, spell: impl Fn(usize, &T) -> String) -> String {
    items.iter().enumerate().map(|(position, item)| spell(position, item)).collect::<Vec<_>>().join(separator)
}

fn conjunction(conditions: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    conditions.into_iter().flatten().reduce(|left, right| format!("{left} andalso {right}"))
}

impl Declared<'_> {
    fn define(&mut self, name: String, value: Expr) -> Checked<()> {
        self.checker
            .declare(&Declaration::Value(Pattern { kind: PatternKind::Name(name), span: value.span }, value))
    }

    fn expressions(&mut self, holder: &Element) -> Checked<Vec<Expr>> {
        holder.all("ml").map(|text| self.parsers[0].parse_expression(Source::Written(text))).collect()
    }

    /// Declares the two bounds as `prefix'low` and `prefix'high`, and gives the test that a value lies between.
    fn bounds(&mut self, prefix: &str, holder: Option<&Element>, value: &str) -> Checked<Option<String>> {
        let Some(holder) = holder else { return Ok(None) };
        let [low, high] =
            self.expressions(holder)?.try_into().map_err(|_| holder.error("a range needs two bounds"))?;
        self.define(format!("{prefix}'low"), low)?;
        self.define(format!("{prefix}'high"), high)?;
        Ok(Some(format!("({prefix}'low <= {value} andalso {value} <= {prefix}'high)")))
    }

    fn range(&mut self, name: &str) -> Checked<[Term; 2]> {
        Ok([self.term(&format!("{name}'low"))?, self.term(&format!("{name}'high"))?])
    }

    /// The colour set that an element names in its `id`.
    fn base(&self, holder: &Element) -> Checked<ColourSet> {
        Ok(self.sets[self.set(&ident(holder.required_child("id")?))?].clone())
    }

    pub(super) fn recipe(&mut self, name: &str, definition: &Element) -> Checked<Recipe> {
        let with = definition.child("with");
        let same_as = |ty: &str| format!("type {name} = {ty}");
        let ids: Vec<&str> = with.unwrap_or(definition).all("id").map(Element::trimmed).collect();
        let span = |each: &str| format!("CPN'span ({each}) ({name}'low, {name}'high)");
        Ok(match definition.name.as_str() {
            "unit" => {
                let unit = self.term("()")?.ty;
                ids.iter().for_each(|id| self.checker.rename(id, None, unit.clone()));
                Recipe::new(same_as("unit"), &format!("{:?}", ids.first().unwrap_or(&"()"))).listing(&["()"])
            }
            "bool" => {
                let ty = self.term("true")?.ty;
                ids.iter()
                    .zip([false, true])
                    .for_each(|(id, value)| self.checker.rename(id, Some(Literal::Bool(value)), ty.clone()));
                let spelled = format!(
                    "if v' then {:?} else {:?}",
                    ids.get(1).unwrap_or(&"true"),
                    ids.first().unwrap_or(&"false")
                );
                Recipe::new(same_as("bool"), &spelled).listing(&["false", "true"])
            }
            "int" | "intinf" => self.integers(name, definition)?,
            "real" => Recipe {
                legal: self.bounds(name, with, "v'")?,
                ..Recipe::new(same_as("real"), "Real.toString v'")
            },
            "string" => {
                let each = |test| format!("List.all (fn c' => {test}) (String.explode v')");
                let letters = self.bounds(name, with, "String.str c'")?.map(each);
                let length = self.bounds(
                    &format!("{name}'size"),
                    with.and_then(|it| it.child("and")),
                    "String.size v'",
                )?;
                let alphabet = format!(
                    "CPN'span Char.chr (Char.ord (String.sub ({name}'low, 0)), Char.ord (String.sub ({name}'high, 0)))"
                );
                let words = words(&alphabet, &format!("{name}'size"));
                Recipe {
                    all: length.as_ref().map(|_| format!("List.map String.implode ({words})")),
                    legal: conjunction([letters, length]),
                    ..Recipe::new(same_as("string"), r#""\"" ^ v' ^ "\"""#)
                }
            }
            "enum" => {
                let spelled =
                    format!("case v' of {}", joined(&ids, " | ", |_, id| format!("{id} => {id:?}")));
                Recipe::new(format!("datatype {name} = {}", ids.join(" | ")), &spelled).listing(&ids)
            }
            "index" => {
                let id = definition.required_child("id")?.trimmed();
                let spelled = format!(r#"case v' of {id} i' => "{id}(" ^ Int.toString i' ^ ")""#);
                Recipe {
                    // An index can leave its range only if an expression makes one.
                    legal: self
                        .bounds(name, Some(definition), "i'")?
                        .filter(|_| self.file.parser.used.contains(id))
                        .map(|test| format!("case v' of {id} i' => {test}")),
                    form: Form::Index(self.range(name)?),
                    all: Some(span(id)),
                    ..Recipe::new(format!("datatype {name} = {id} of int"), &spelled)
                }
                .with("ord", format!("({id} i') = i' - {name}'low"))
                .with("col", format!("i' = {id} (i' + {name}'low)"))
            }
            "alias" => alias(name, &self.base(definition)?),
            "subset" => self.subset(name, definition)?,
            "list" => self.list(name, definition)?,
            "product" | "record" => self.record(name, definition)?,
            "union" => self.union(name, definition)?,
            "time" => {
                return Err(
                    definition.error("time stamps and delays are not supported: the colour set `time`")
                );
            }
            other => {
                return Err(definition.error(format!("colour sets of the kind `{other}` are not supported")));
            }
        })
    }

    fn integers(&mut self, name: &str, definition: &Element) -> Checked<Recipe> {
        let with = definition.child("with");
        let ascending = format!("CPN'span (fn v' => v') ({name}'low, {name}'high)");
        let (all, spelled) = match definition.name.as_str() {
            "int" => (ascending, r#"if v' < 0 then "(" ^ Int.toString v' ^ ")" else Int.toString v'"#),
            _ => (format!("List.rev ({ascending})"), "Int.toString v'"),
        };
        let recipe = Recipe {
            legal: self.bounds(name, with, "v'")?,
            form: with.map(|_| self.range(name)).transpose()?.map_or(Form::Other, Form::Range),
            all: with.map(|_| all),
            ..Recipe::new(format!("type {name} = int"), spelled)
        };
        Ok(match with {
            None => recipe,
            Some(_) => recipe
                .with("size", format!("() = {name}'high - {name}'low + 1"))
                .with("ord", format!("v' = CPN'checked ({name}.legal v', v' - {name}'low)"))
                .with("col", format!("i' = CPN'checked ({name}.legal (i' + {name}'low), i' + {name}'low)")),
        })
    }

    fn subset(&mut self, name: &str, definition: &Element) -> Checked<Recipe> {
        let base = self.base(definition)?;
        let by = definition.child("by");
        let holder = by.map_or_else(|| definition.required_child("with"), Ok)?;
        let mut given = self.expressions(holder)?;
        let chosen = format!("{name}'chosen");
        let is_whole = given.len() == 1
            && (by.is_some() || self.checker.check(&given[0], &base.ty.clone().list()).is_ok());
        self.define(
            chosen.clone(),
            if is_whole { given.remove(0) } else { Expr { kind: Kind::List(given), span: holder.span } },
        )?;
        let (test, among) = match by {
            Some(_) => (format!("{chosen} v'"), all_of(&base)),
            None => (format!("CPN'member (v', {chosen})"), Some(chosen)),
        };
        Ok(Recipe {
            legal: conjunction([test_of(&base, "v'"), Some(test)]),
            all: among.map(|among| format!("List.filter {name}.legal ({among})")),
            is_subset: true,
            ..over(name, &base)
        }
        .ordered(name, &format!("{}.lt (a', b')", base.name)))
    }

    fn list(&mut self, name: &str, definition: &Element) -> Checked<Recipe> {
        let base = self.base(definition)?;
        let with = definition.child("with");
        let each = base.legal.as_ref().map(|_| format!("List.all {}.legal v'", base.name));
        let spelled = format!(r#""[" ^ String.concatWith "," (List.map {}.mkstr v') ^ "]""#, base.name);
        // In the simulator's order, the first element changes fastest.
        let lists = |all: String| format!("List.map List.rev ({})", words(&all, name));
        Ok(Recipe {
            legal: conjunction([self.bounds(name, with, "List.length v'")?, each]),
            all: with.and(all_of(&base)).map(lists),
            ..Recipe::new(format!("type {name} = {} list", base.name), &spelled)
        }
        .ordered(name, &format!("List.collate {}.cmp (a', b') = LESS", base.name)))
    }

    fn record(&mut self, name: &str, definition: &Element) -> Checked<Recipe> {
        let is_product = definition.name == "product";
        let mut fields: Vec<(String, usize)> = Vec::new();
        for (position, field) in (1..).zip(&definition.children) {
            fields.push(match &field.children[..] {
                [label, set] => (label.trimmed().to_owned(), self.set(&ident(set))?),
                _ => (format!("{position}"), self.set(&ident(field))?),
            });
        }
        let set = |position: usize| &self.sets[fields[position].1];
        let braced = |each: &dyn Fn(usize) -> String| {
            format!("{{{}}}", joined(&fields, ", ", |at, (label, _)| format!("{label} {}", each(at))))
        };
        let rows = |lists: Vec<String>| {
            let row = format!("[{}]", braced(&|at| format!("= v'{at}")));
            lists
                .iter()
                .enumerate()
                .rfold(row, |inner, (at, list)| format!("CPN'each ({list}) (fn v'{at} => {inner})"))
        };
        let lists: Vec<String> = (0..fields.len()).map(|at| format!("l'{at}")).collect();
        let mut functions =
            vec![("mult".to_owned(), format!("{} = {}", braced(&|at| format!("= l'{at}")), rows(lists)))];
        for (changed, (label, _)) in fields.iter().enumerate() {
            let value = braced(&|at| {
                if at == changed { "= w'".to_owned() } else { format!("= #{} v'", fields[at].0) }
            });
            let checked = format!("CPN'checked ({}.legal w', {value})", set(changed).name);
            functions.push((format!("set_{label}"), format!("(v' : {name}) w' : {name} = {checked}")));
            functions.push((label.clone(), format!("(v' : {name}) = #{label} v'")));
        }
        let spelled = joined(&fields, r#" ^ "," ^ "#, |at, (label, _)| {
            let prefix = if is_product { String::new() } else { format!("{label}=") };
            format!("{prefix:?} ^ {}.mkstr (#{label} v')", set(at).name)
        });
        let less = fields.iter().enumerate().rfold("false".to_owned(), |later, (at, (label, _))| {
            let order = format!("{}.cmp (#{label} a', #{label} b')", set(at).name);
            format!("(case {order} of EQUAL => {later} | o' => o' = LESS)")
        });
        let [open, close] = if is_product { ["(", ")"] } else { ["{", "}"] };
        Ok(Recipe {
            form: if is_product {
                Form::Product(fields.iter().map(|field| field.1).collect())
            } else {
                Form::Other
            },
            legal: conjunction(
                (0..fields.len()).map(|at| test_of(set(at), &format!("(#{} v')", fields[at].0))),
            ),
            all: (0..fields.len()).map(|at| all_of(set(at))).collect::<Option<_>>().map(rows),
            functions,
            ..Recipe::new(
                format!("type {name} = {}", braced(&|at| format!(": {}", set(at).name))),
                &format!("{open:?} ^ {spelled} ^ {close:?}"),
            )
        }
        .ordered(name, &less))
    }

    fn union(&mut self, name: &str, definition: &Element) -> Checked<Recipe> {
        let mut cases: Vec<(&str, Option<ColourSet>)> = Vec::new();
        for case in &definition.children {
            cases.push((
                case.required_child("id")?.trimmed(),
                case.child("type").map(|ty| self.base(ty)).transpose()?,
            ));
        }
        let head = |id: &str, set: &Option<ColourSet>| {
            if set.is_some() { format!("{id} w'") } else { id.to_owned() }
        };
        let by_case = |body: &dyn Fn(&str, Option<&ColourSet>) -> String| {
            let arms = joined(&cases, " | ", |_, (id, set)| {
                format!("{} => {}", head(id, set), body(id, set.as_ref()))
            });
            format!("case v' of {arms}")
        };
        let is_narrow = cases.iter().any(|(_, set)| set.as_ref().is_some_and(|set| set.legal.is_some()));
        let lists = cases.iter().map(|(id, set)| match set {
            Some(set) => all_of(set).map(|all| format!("List.map {id} ({all})")),
            None => Some(format!("[{id}]")),
        });
        let tests = cases.iter().map(|(id, set)| {
            (format!("of_{id}"), format!("v' = case v' of {} => {name}.legal v' | _ => false", head(id, set)))
        });
        let constructors = joined(&cases, " | ", |_, (id, set)| {
            set.as_ref().map_or(id.to_string(), |set| format!("{id} of {}", set.name))
        });
        let spelled = by_case(&|id, set| {
            set.map_or(format!("{id:?}"), |set| format!(r#""{id}(" ^ {}.mkstr w' ^ ")""#, set.name))
        });
        let alike = cases.iter().filter_map(|(id, set)| {
            Some(format!("({id} x', {id} y') => {}.lt (x', y') | ", set.as_ref()?.name))
        });
        let less = format!("case (a', b') of {}_ => a' < b'", alike.collect::<String>());
        Ok(Recipe {
            legal: is_narrow.then(|| {
                by_case(&|_, set| set.and_then(|set| test_of(set, "w'")).unwrap_or("true".to_owned()))
            }),
            all: lists.collect::<Option<Vec<_>>>().map(|lists| format!("List.concat [{}]", lists.join(", "))),
            functions: tests.collect(),
            ..Recipe::new(format!("datatype {name} = {constructors}"), &spelled)
        }
        .ordered(name, &less))
    }
}

fn test_of(set: &ColourSet, value: &str) -> Option<String> {
    set.legal.as_ref().map(|_| format!("{}.legal {value}", set.name))
}

fn all_of(set: &ColourSet) -> Option<String> {
    set.all.as_ref().map(|_| format!("{}.all ()", set.name))
}

/// The lists over an alphabet whose lengths lie between `prefix'low` and `prefix'high`.
fn words(alphabet: &str, prefix: &str) -> String {
    format!("List.concat (CPN'span (fn n' => CPN'words ({alphabet}, n')) ({prefix}'low, {prefix}'high))")
}

/// A colour set with the type and the colours of another.
fn over(name: &str, base: &ColourSet) -> Recipe {
    Recipe {
        form: base.form.clone(),
        is_subset: base.is_subset,
        legal: test_of(base, "v'"),
        all: all_of(base),
        ..Recipe::new(format!("type {name} = {}", base.name), &format!("{}.mkstr v'", base.name))
    }
}

/// It has all the functions of its base.
fn alias(name: &str, base: &ColourSet) -> Recipe {
    let inherited =
        base.members.iter().map(|member| (member.clone(), format!("v' = {}.{member} v'", base.name)));
    Recipe { functions: inherited.collect(), ..over(name, base) }
}
