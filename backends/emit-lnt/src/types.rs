//! Type definitions, and the widths of Nat and Int.

use std::collections::{BTreeSet, HashMap};

use pahub_ir::{DataId, Expr, ExprKind, IntType, Literal, Model, Op, Pos, Type};
use pahub_lnt::ast::{Constructor, Declaration, Pragma, TypeDefinition, TypeForm};
use pahub_source::{Ident, deeper};

use crate::names::{Namer, infix, number, reference};
use crate::{Emitted, Emitter, refuse};

const DEFAULT_BITS: u32 = 8;

/// Where a model checks each operation against a Nat or an Int of its own, LNT's are given those widths and
/// compute alike. Otherwise all arithmetic is done in a wide Int, and converted at the end.
pub struct Numbers {
    pub is_wide: bool,
    /// For Nat, then Int.
    bits: [u32; 2],
    enumerated: [Option<(i64, i64)>; 2],
    /// Whether the model has a bound for each of its numbers.
    is_bounded: bool,
}

fn range(bits: u32, signed: bool) -> (i128, i128) {
    if signed {
        (-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    } else {
        (0, ((1i128 << bits) - 1).min(i64::MAX.into()))
    }
}

fn bounds(int: &IntType) -> Option<(i128, i128)> {
    Some((int.min?.into(), int.max?.into()))
}

fn each_integer_type<'a>(ty: &'a Type, visit: &mut dyn FnMut(&'a IntType)) {
    match ty {
        Type::Int(int) => visit(int),
        Type::Tuple(parts) => parts.iter().for_each(|part| each_integer_type(part, visit)),
        _ => ty.element().into_iter().for_each(|element| each_integer_type(element, visit)),
    }
}

impl Numbers {
    pub fn of(model: &Model, wide_bits: u32, is_widened: bool) -> Numbers {
        let mut integers = Vec::new();
        let mut unchecked = 0;
        let mut literals = Vec::new();
        let fields =
            model.data_types.iter().flat_map(|data| &data.constructors).flat_map(|each| &each.fields);
        let declared = model.variables.iter().map(|each| &each.ty).chain(fields.map(|field| &field.ty));
        declared
            .chain(model.functions.iter().map(|each| &each.result))
            .for_each(|ty| each_integer_type(ty, &mut |int| integers.push(int)));
        let grows = |value: &Expr| match (&value.kind, &value.ty) {
            (ExprKind::Op(Op::Sub, _), Type::Int(int)) => int.name.is_empty() && bounds(int).is_some(),
            (ExprKind::Op(op, _), Type::Int(_)) => {
                matches!(op, Op::Add | Op::Mul | Op::Pow | Op::Neg | Op::Wrap)
            }
            _ => false,
        };
        pahub_flatten::each_expr(model, |value| {
            unchecked += i64::from(grows(value));
            each_integer_type(&value.ty, &mut |int| integers.extend(bounds(int).map(|_| int)));
            match &value.kind {
                ExprKind::Op(Op::Check, operands) => unchecked -= i64::from(grows(&operands[0])),
                ExprKind::Literal(Literal::Int(literal)) => {
                    literals.push(i128::try_from(literal).unwrap_or(i128::MAX))
                }
                _ => {}
            }
        });
        let of_sign = |signed: bool| integers.iter().filter(move |int| int.signed == signed);
        let bits = [false, true].map(|signed| {
            let own =
                of_sign(signed).find(|int| int.name.eq_ignore_ascii_case(if signed { "int" } else { "nat" }));
            (1..=64)
                .find(|&bits| own.and_then(|int| bounds(int)) == Some(range(bits, signed)))
                .unwrap_or(DEFAULT_BITS)
        });
        let fits = |(low, high): (i128, i128), bits, signed| {
            range(bits, signed).0 <= low && high <= range(bits, signed).1
        };
        let is_wide = is_widened
            || unchecked > 0
            || integers.iter().any(|int| {
                !bounds(int).is_some_and(|each| fits(each, bits[usize::from(int.signed)], int.signed))
            })
            || literals
                .iter()
                .any(|&each| !fits((each, each), bits[0], false) && !fits((each, each), bits[1], true));
        let extremes =
            integers.iter().filter_map(|int| bounds(int)).chain(literals.iter().map(|&each| (each, each)));
        let needs_more =
            is_wide && extremes.into_iter().any(|each| !fits(each, (wide_bits / 2 + 1).max(2), true));
        let is_bounded = integers.iter().all(|int| bounds(int).is_some());
        let wide = if needs_more && is_bounded { 64 } else { wide_bits };
        let enumerated = [false, true].map(|signed| of_sign(signed).find_map(|int| int.enumerated));
        Numbers { is_wide, bits: if is_wide { [wide; 2] } else { bits }, enumerated, is_bounded }
    }

    /// What the reader must know if the widths are not the model's own.
    pub fn added_bound(&self) -> Option<String> {
        (!self.is_bounded).then(|| {
            format!(
                "The model has numbers without a bound. Here they have {} bits, which `--bits` sets. A result that needs \
                 more is an overflow, and an input that nothing bounds takes only the values that fit.",
                self.bits[0]
            )
        })
    }

    pub fn pragmas(&self) -> Vec<Pragma> {
        let mut pragmas = Vec::new();
        for (index, prefix) in ["nat", "int"].into_iter().enumerate() {
            let bits = (self.bits[index] != DEFAULT_BITS).then_some(("bits", i64::from(self.bits[index])));
            let limits =
                self.enumerated[index].into_iter().flat_map(|(low, high)| [("inf", low), ("sup", high)]);
            pragmas.extend(bits.into_iter().chain(limits).map(|(suffix, value)| Pragma {
                name: Ident::generated(format!("{prefix}_{suffix}")),
                arguments: vec![value.to_string()],
            }));
        }
        pragmas
    }

    /// Whether the type is LNT's own Nat or Int.
    pub fn is_predefined(&self, int: &IntType) -> bool {
        let is_named = int.name.eq_ignore_ascii_case(base_name(int.signed));
        bounds(int)
            .is_none_or(|each| is_named && each == range(self.bits[usize::from(int.signed)], int.signed))
    }
}

pub fn base_name(signed: bool) -> &'static str {
    if signed { "Int" } else { "Nat" }
}

#[derive(Default)]
pub struct Types {
    pub definitions: Vec<TypeDefinition>,
    names: HashMap<Type, Ident>,
    namer: Namer,
    /// Tuples and collections whose parts have the same types in LNT are one type there.
    by_description: HashMap<String, Ident>,
    pub constructors: HashMap<DataId, Vec<(Ident, Vec<Ident>)>>,
    /// The number of types that have a constructor of each name, in lower case.
    namesakes: HashMap<String, usize>,
    /// The types of the elements of sets and bags.
    pub ordered: Vec<Type>,
    /// For the name of each type, the functions that LNT must generate.
    required: HashMap<String, BTreeSet<String>>,
}

impl Types {
    pub fn is_overloaded(&self, data: DataId, position: u32) -> bool {
        self.namesakes[&self.constructors[&data][position as usize].0.text.to_lowercase()] > 1
    }

    pub fn finish(&mut self) -> Vec<TypeDefinition> {
        for definition in &mut self.definitions {
            let required = self.required.remove(&definition.name.text).unwrap_or_default();
            definition.with = required.into_iter().map(Ident::generated).collect();
        }
        std::mem::take(&mut self.definitions)
    }
}

/// What a range without a name is called.
fn range_name(int: &IntType) -> String {
    const KNOWN: [(i64, i64, &str); 5] = [
        (0, 1, "Bit"),
        (0, 0xff, "Byte"),
        (0, 0xffff, "Word"),
        (i16::MIN as i64, i16::MAX as i64, "Short"),
        (i32::MIN as i64, i32::MAX as i64, "Integer"),
    ];
    let [low, high] = [int.min, int.max].map(Option::unwrap_or_default);
    let known = KNOWN.iter().find(|known| (known.0, known.1) == (low, high));
    known.map_or_else(|| format!("Range_{low}_{high}").replace('-', "minus_"), |known| known.2.to_owned())
}

pub fn component(index: usize) -> Ident {
    Ident::generated(format!("F{}", index + 1))
}

impl Emitter<'_> {
    /// Constructors show in labels, so they choose their names first.
    pub(crate) fn name_constructors(&mut self) {
        for (id, data) in (0..).map(DataId).zip(&self.model.data_types) {
            let mut own = Namer::default();
            let mut fields = Namer::default();
            let mut named = Vec::new();
            for constructor in &data.constructors {
                let name = own.fresh(&constructor.name);
                self.globals.reserve(&name);
                *self.types.namesakes.entry(name.text.to_lowercase()).or_default() += 1;
                let own: Vec<Ident> =
                    constructor.fields.iter().map(|field| fields.fresh(&field.name)).collect();
                // LNT defines a function of this name for each field.
                own.iter()
                    .for_each(|field| self.globals.reserve(&Ident::generated(format!("get_{}", field.text))));
                named.push((name, own));
            }
            self.types.constructors.insert(id, named);
        }
    }

    pub(crate) fn ty(&mut self, ty: &Type) -> Emitted<Ident> {
        if let Some(known) = self.types.names.get(ty) {
            return Ok(known.clone());
        }
        let name = deeper(|| self.new_type(ty))?;
        self.types.names.insert(ty.clone(), name.clone());
        Ok(name)
    }

    /// Asks LNT for a function on a type. One that compares values needs comparisons on their parts.
    pub(crate) fn require(&mut self, ty: &Type, function: &str) -> Emitted<()> {
        let name = self.ty(ty)?.text;
        if !self.types.required.entry(name).or_default().insert(function.to_owned()) {
            return Ok(());
        }
        let needed: &[&str] = match function {
            "==" | "!=" | "member" | "delete" => &["=="],
            "<" | "<=" | ">" | ">=" => &["==", "<"],
            _ => &[],
        };
        let model = self.model;
        let parts: Vec<&Type> = match ty {
            Type::Data(data) => {
                model[*data].constructors.iter().flat_map(|it| &it.fields).map(|it| &it.ty).collect()
            }
            Type::Tuple(parts) => parts.iter().collect(),
            _ => Vec::from_iter(ty.element()),
        };
        parts
            .into_iter()
            .try_for_each(|part| needed.iter().try_for_each(|it| deeper(|| self.require(part, it))))
    }

    /// A name for a type whose values a function of that name makes.
    fn type_name(&mut self, wish: &str) -> Ident {
        let name = self.globals.fresh_beside(wish, &self.types.namer);
        self.types.namer.reserve(&name);
        name
    }

    fn define_type(&mut self, name: &Ident, form: TypeForm, pragmas: Vec<Pragma>) {
        let comment = self.comments.take_for_data(&name.text);
        self.types.definitions.push(TypeDefinition {
            comment,
            name: name.clone(),
            pragmas,
            form,
            with: Vec::new(),
        });
    }

    fn structural(&mut self, description: String, form: impl FnOnce(&Ident) -> TypeForm) -> Ident {
        if !self.types.by_description.contains_key(&description) {
            let name = self.type_name(description.split(':').next().unwrap_or_default());
            self.define_type(&name, form(&name), Vec::new());
            self.types.by_description.insert(description.clone(), name);
        }
        self.types.by_description[&description].clone()
    }

    fn new_type(&mut self, ty: &Type) -> Emitted<Ident> {
        Ok(match ty {
            Type::Bool => Ident::generated("Bool"),
            Type::Float => Ident::generated("Real"),
            Type::Char => Ident::generated("Char"),
            Type::String => Ident::generated("String"),
            Type::Int(int) if self.numbers.is_predefined(int) => Ident::generated(base_name(int.signed)),
            Type::Int(int) => self.subtype(int),
            Type::Data(id) => self.data_type(*id)?,
            Type::Tuple(parts) => {
                let parts: Vec<Ident> = parts.iter().map(|part| self.ty(part)).collect::<Emitted<_>>()?;
                let wish = if parts.len() == 2 { "Pair" } else { "Tuple" };
                let description =
                    parts.iter().fold(format!("{wish}:"), |text, part| format!("{text} {}", part.text));
                let fields = parts
                    .into_iter()
                    .enumerate()
                    .map(|(index, of)| Declaration { name: component(index), of })
                    .collect();
                self.structural(description, |name| {
                    TypeForm::Constructors(vec![Constructor { name: name.clone(), fields, pragmas: vec![] }])
                })
            }
            Type::List(element) | Type::Set(element) | Type::Bag(element) => {
                let (kind, set, sorted) = match ty {
                    Type::Set(_) => ("Set", true, true),
                    Type::Bag(_) => ("Bag", false, true),
                    _ => ("List", false, false),
                };
                let name = self.ty(element)?;
                self.types.ordered.extend(sorted.then(|| Type::clone(element)));
                self.structural(format!("{} {kind}", name.text), |_| TypeForm::Collection {
                    set,
                    sorted,
                    element: name,
                })
            }
            Type::Array(array) => {
                let element = self.ty(&array.element)?;
                let is_nameless = ["", "array"].contains(&&*array.name);
                let wish = if is_nameless { format!("{}_Array", element.text) } else { array.name.clone() };
                let description = format!("{wish}: {} {}", array.length, element.text);
                self.structural(description, |_| TypeForm::Array {
                    low: number(0),
                    high: number(array.length.max(1) - 1),
                    element,
                })
            }
            Type::Name => {
                return refuse(
                    "names that are made in a loop or that the environment may send",
                    Pos::default(),
                );
            }
            Type::Rational => return refuse("rational numbers", Pos::default()),
            Type::Function(..) => return refuse("functions as values", Pos::default()),
        })
    }

    /// A predicate type, unlike a range, is enumerated within the bounds of the pragmas.
    fn subtype(&mut self, int: &IntType) -> Ident {
        let name = self.type_name(&if int.name.is_empty() { range_name(int) } else { int.name.clone() });
        let [low, high] = [int.min, int.max].map(|bound| number(bound.unwrap_or_default()));
        let base = Ident::generated(base_name(int.signed));
        let variable = Ident::generated("X");
        let form = if int.enumerated.is_some() {
            let condition =
                infix(infix(reference(&variable), ">=", low), "and", infix(reference(&variable), "<=", high));
            TypeForm::Predicate { variable, base, condition: Some(condition) }
        } else {
            TypeForm::Range { low, high, base }
        };
        self.define_type(&name, form, Vec::new());
        name
    }

    fn data_type(&mut self, id: DataId) -> Emitted<Ident> {
        let data = &self.model[id];
        let name = self.types.namer.fresh(&data.name);
        self.types.names.insert(Type::Data(id), name.clone());
        let mut constructors = Vec::new();
        for (source, (name, fields)) in data.constructors.iter().zip(self.types.constructors[&id].clone()) {
            let fields = source
                .fields
                .iter()
                .zip(fields)
                .map(|(field, name)| Ok(Declaration { name, of: self.ty(&field.ty)? }));
            constructors.push(Constructor { name, fields: fields.collect::<Emitted<_>>()?, pragmas: vec![] });
        }
        let pragmas =
            data.spelled_as_list.then(|| Pragma { name: Ident::generated("list"), arguments: vec![] });
        self.define_type(&name, TypeForm::Constructors(constructors), pragmas.into_iter().collect());
        Ok(name)
    }
}
