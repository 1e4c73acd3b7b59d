//! The terms whose values are single colours.

use pahub_ir::{Arm, Expr, ExprKind, FunctionId, Op, Pattern, Type};
use pahub_petri::xml::Element;
use pahub_source::deeper;

use super::{Translator, exactly, number, operands};
use crate::build::{self, arithmetic};
use crate::{Translated, names};

fn comparison(name: &str) -> Option<Op> {
    Some(match name {
        "equality" => Op::Eq,
        "inequality" => Op::Ne,
        "lessthan" | "lt" | "ltp" | "lts" => Op::Lt,
        "lessthanorequal" | "leq" | "leqs" => Op::Le,
        "greaterthan" | "gt" | "gtp" | "gts" => Op::Gt,
        "greaterthanorequal" | "geq" | "geqs" => Op::Ge,
        _ => return None,
    })
}

fn integer_operation(name: &str) -> Option<Op> {
    let table = [
        ("addition", Op::Add),
        ("subtraction", Op::Sub),
        ("mult", Op::Mul),
        ("div", Op::Div),
        ("mod", Op::Mod),
    ];
    table.into_iter().find(|(known, _)| *known == name).map(|(_, op)| op)
}

impl<'a> Translator<'a> {
    pub(super) fn colour_as(&mut self, term: &'a Element, ty: &Type) -> Translated<Expr> {
        let value = self.colour(term)?;
        self.fitted(value, ty, term)
    }

    /// The value in the sort that is due. A number that may lie outside that sort is checked.
    pub(super) fn fitted(&mut self, value: Expr, ty: &Type, term: &Element) -> Translated<Expr> {
        match (&value.ty, ty) {
            _ if !value.ty.fits(ty) => {
                Err(term.error(format!("this `{}` has not the sort that is due here", term.name)))
            }
            (Type::Int(own), Type::Int(due)) => {
                let (min, max) =
                    build::as_integer(&value).map_or((own.min, own.max), |it| (Some(it), Some(it)));
                let is_within = min >= due.min && due.max.is_none_or(|due| max.is_some_and(|max| max <= due));
                Ok(match is_within {
                    true => Expr { ty: ty.clone(), ..value },
                    false => {
                        Expr::op(Op::Check, [value], ty.clone()).at(self.model.pos(self.sources, term.span))
                    }
                })
            }
            (Type::Tuple(_), Type::Tuple(due)) if value.ty != *ty => {
                let parts = (0..)
                    .zip(&**due)
                    .map(|(at, due)| self.fitted(build::component(value.clone(), at), due, term));
                Ok(build::tuple(parts.collect::<Translated<_>>()?))
            }
            _ => Ok(value),
        }
    }

    fn colours_as(&mut self, term: &'a Element, ty: &Type) -> Translated<Vec<Expr>> {
        operands(term)?.into_iter().map(|operand| self.colour_as(operand, ty)).collect()
    }

    pub(super) fn colour(&mut self, term: &'a Element) -> Translated<Expr> {
        let name = term.name.as_str();
        deeper(|| match (comparison(name), integer_operation(name)) {
            (Some(op), _) => self.compare(op, term),
            (_, Some(op)) => {
                let pos = self.model.pos(self.sources, term.span);
                let apply = |left, right| match op {
                    Op::Div | Op::Mod => arithmetic(op, left, right).at(pos),
                    _ => arithmetic(op, left, right),
                };
                let values = self.colours_as(term, &Type::integer())?;
                values.into_iter().reduce(apply).ok_or_else(|| term.error(format!("`{name}` needs operands")))
            }
            _ => self.construct(term),
        })
    }

    fn compare(&mut self, op: Op, term: &'a Element) -> Translated<Expr> {
        let [left, right] = exactly(term)?;
        let sides = [self.colour(left)?, self.colour(right)?];
        match sides[0].ty.fits(&sides[1].ty) {
            true => Ok(Expr::test(op, sides)),
            false => Err(term.error(format!("the operands of `{}` have different sorts", term.name))),
        }
    }

    fn construct(&mut self, term: &'a Element) -> Translated<Expr> {
        Ok(match term.name.as_str() {
            "variable" => self.variable(term)?,
            "useroperator" => self.user_operator(term)?,
            "dotconstant" => build::constant(0, &self.dot()),
            "booleanconstant" => Expr::bool(matches!(term.required_attribute("value")?, "true" | "1")),
            "numberconstant" => Expr::integer(number(term, "value")?),
            "finiteintrangeconstant" => {
                let ty = term.children.first().map_or(Ok(Type::integer()), |range| self.sort(range, ""))?;
                self.fitted(Expr::integer(number(term, "value")?), &ty, term)?
            }
            "tuple" => {
                let parts = operands(term)?.into_iter().map(|part| self.colour(part));
                match parts.collect::<Translated<Vec<_>>>()? {
                    parts if parts.is_empty() => build::constant(0, &self.dot()),
                    mut parts if parts.len() == 1 => parts.remove(0),
                    parts => build::tuple(parts),
                }
            }
            "and" => Expr::all(self.colours_as(term, &Type::Bool)?),
            "or" => Expr::any(self.colours_as(term, &Type::Bool)?),
            "not" => self.colour_as(exactly::<1>(term)?[0], &Type::Bool)?.negated(),
            "imply" => {
                let [premise, conclusion] = exactly(term)?.map(|side| self.colour_as(side, &Type::Bool));
                Expr::test(Op::Or, [premise?.negated(), conclusion?])
            }
            "successor" => self.neighbour(term, "successor", 1)?,
            "predecessor" => self.neighbour(term, "predecessor", -1)?,
            "partitionelementof" => self.group_of(term)?,
            "cardinality" => build::size(self.any_bag(exactly::<1>(term)?[0])?),
            "cardinalityof" => {
                let [bag, colour] = exactly(term)?;
                let colour = self.colour(colour)?;
                Expr::op(Op::Count, [self.bag(bag, &colour.ty)?, colour], build::natural())
            }
            "contains" => {
                let [whole, part] = exactly(term)?;
                let colour = self.sort_of_tokens(whole)?;
                Expr::test(Op::Subset, [self.bag(part, &colour)?, self.bag(whole, &colour)?])
            }
            _ => self.sequence(term)?,
        })
    }

    /// The operators on strings and lists.
    fn sequence(&mut self, term: &'a Element) -> Translated<Expr> {
        let op = match term.name.as_str() {
            "stringconstant" => {
                let text = term.child("value").map(|it| it.text.content.as_str()).or(term.attribute("value"));
                return Ok(Expr::string(text.unwrap_or("")));
            }
            "emptylist" | "makelist" => {
                let sort = term.children.iter().find(|child| child.name != "subterm");
                let element =
                    self.sort(sort.ok_or_else(|| term.error("a list needs the sort of its elements"))?, "")?;
                return Ok(Expr::collect(self.colours_as(term, &element)?, build::list_of(&element)));
            }
            "stringlength" | "listlength" => Op::Size,
            "stringconcatenation" | "stringappend" | "listconcatenation" => Op::Concat,
            "listappend" => Op::Snoc,
            other => return Err(term.error(format!("`{other}` is not supported where a colour is due"))),
        };
        let first =
            self.colour(operands(term)?.first().ok_or_else(|| term.error("operands are missing"))?)?;
        let other = match (op, &first.ty) {
            (Op::Size, Type::String | Type::List(_)) => return Ok(build::size(first)),
            (Op::Concat, Type::String | Type::List(_)) => first.ty.clone(),
            (Op::Snoc, Type::List(element)) => (**element).clone(),
            _ => return Err(term.error(format!("`{}` does not apply to this sort", term.name))),
        };
        Ok(build::combine(op, first, self.colour_as(exactly::<2>(term)?[1], &other)?))
    }

    fn variable(&mut self, term: &'a Element) -> Translated<Expr> {
        let (id, declaration, _) = self.referent(term, "refvariable")?;
        if !self.variables.iter().any(|known| known.0 == id) {
            self.add_variable(declaration)?;
        }
        Ok(self.model.read(self.variables.iter().find(|known| known.0 == id).expect("it was added").1))
    }

    fn add_variable(&mut self, declaration: &'a Element) -> Translated<()> {
        let id = declaration.required_attribute("id")?;
        let ty = self.sort(declaration.first_child()?, "")?;
        let name = names::identifier(declaration.attribute("name").unwrap_or(id));
        self.variables.push((id, self.model.new_variable(name, ty)));
        Ok(())
    }

    fn user_operator(&mut self, term: &'a Element) -> Translated<Expr> {
        let (id, declaration, owner) = self.referent(term, "declaration")?;
        if declaration.name != "namedoperator" {
            if matches!(owner.name.as_str(), "namedsort" | "partition") {
                self.named_sort(owner)?;
            }
            let error = || term.error(format!("`{id}` is no constant and no defined operator"));
            return self.constants.get(id).cloned().ok_or_else(error);
        }
        let function = self.operator(id, declaration)?;
        let arguments = operands(term)?;
        let parameters = self.model[function].parameters.clone();
        if parameters.len() != arguments.len() {
            return Err(term.error(format!(
                "`{id}` takes {} operands, not {}",
                parameters.len(),
                arguments.len()
            )));
        }
        let arguments = arguments
            .into_iter()
            .zip(parameters)
            .map(|(it, due)| self.colour_as(it, &self.model[due].ty.clone()));
        let arguments = arguments.collect::<Translated<_>>()?;
        Ok(self.model.call(function, arguments))
    }

    fn operator(&mut self, id: &'a str, declaration: &'a Element) -> Translated<FunctionId> {
        match self.operators.get(id) {
            Some(Some(known)) => return Ok(*known),
            Some(None) => return Err(declaration.error(format!("the operator `{id}` is defined by itself"))),
            None => self.operators.insert(id, None),
        };
        let outer = std::mem::take(&mut self.variables);
        for parameter in declaration.all("parameter").flat_map(|list| &list.children) {
            self.add_variable(parameter)?;
        }
        let count = self.variables.len();
        let body = declaration.required_child("def")?.first_child()?;
        let body = if self.is_multiset(body) { self.any_bag(body)? } else { self.colour(body)? };
        let parameters = std::mem::replace(&mut self.variables, outer);
        if let Some((free, _)) = parameters.get(count) {
            return Err(declaration.error(format!("`{free}` is no parameter of the operator `{id}`")));
        }
        let name = names::identifier(id);
        let parameters = parameters.into_iter().map(|it| it.1).collect();
        let function = self.model.new_function(name, parameters, body.ty.clone());
        self.model[function].body = body;
        self.operators.insert(id, Some(function));
        Ok(function)
    }

    /// The next or the previous value, round the end.
    fn neighbour(&mut self, term: &'a Element, name: &'static str, step: i64) -> Translated<Expr> {
        let value = self.colour(exactly::<1>(term)?[0])?;
        let ty = value.ty.clone();
        match &ty {
            Type::Int(_) if self.size(&ty).is_some() => {
                Ok(Expr::op(Op::Wrap, [arithmetic(Op::Add, value, Expr::integer(step))], ty))
            }
            Type::Bool => Ok(value.negated()),
            Type::Data(_) => {
                let function = self.helpers.get(&(name, ty.clone())).copied().unwrap_or_else(|| {
                    let values = self.values(&ty);
                    let mut images = self.values(&ty);
                    images.rotate_left(step.rem_euclid(values.len() as i64) as usize);
                    self.table(name, &ty, &ty, values.into_iter().zip(images).collect())
                });
                self.helpers.insert((name, ty), function);
                Ok(self.model.call(function, vec![value]))
            }
            _ => Err(term.error(format!("`{name}` needs an enumeration or a range"))),
        }
    }

    fn group_of(&mut self, term: &'a Element) -> Translated<Expr> {
        let (_, partition, _) = self.referent(term, "refpartition")?;
        let groups = self.named_sort(partition)?;
        let base = self.sort(partition.first_child()?, "")?;
        let mut rows = Vec::new();
        for (element, group) in partition.all("partitionelement").zip(self.values(&groups)) {
            rows.extend(self.members(element, &base)?.into_iter().map(|member| (member, group.clone())));
        }
        let function = self.table("group", &base, &groups, rows);
        let value = self.colour_as(exactly::<1>(term)?[0], &base)?;
        Ok(self.model.call(function, vec![value]))
    }

    pub(super) fn members(&mut self, group: &'a Element, base: &Type) -> Translated<Vec<Expr>> {
        group.children.iter().map(|member| self.colour_as(member, base)).collect()
    }

    fn table(&mut self, name: &str, from: &Type, to: &Type, rows: Vec<(Expr, Expr)>) -> FunctionId {
        let parameter = self.model.new_variable("colour", from.clone());
        let function = self.model.new_function(name, vec![parameter], to.clone());
        let subject = self.model.read(parameter);
        let arms = rows.into_iter().map(|(value, body)| match value.kind {
            ExprKind::Construct(position, _) => {
                Arm::new(vec![Pattern::Construct(position, Vec::new())], body)
            }
            _ => Arm {
                patterns: vec![Pattern::Any],
                guard: Some(Expr::test(Op::Eq, [subject.clone(), value])),
                body,
            },
        });
        self.model[function].body = Expr::matching(vec![subject.clone()], arms.collect(), to.clone());
        function
    }
}
