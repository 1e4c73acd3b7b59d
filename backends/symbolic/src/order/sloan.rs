//! Sloan's algorithm for a small wavefront, on the graph that joins each edge to its vertices (Meijer and van de Pol,
//! "Bandwidth and wavefront reduction for static variable ordering in symbolic reachability analysis", 2016).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Far,
    /// Beside the front.
    Near,
    /// In the front: beside a vertex that has its number.
    Front,
    Numbered,
}

struct Graph {
    neighbours: Vec<Vec<usize>>,
    distances: Vec<usize>,
    statuses: Vec<Status>,
    priorities: Vec<i64>,
    queue: BinaryHeap<(i64, Reverse<usize>)>,
    weight: i64,
}

impl Graph {
    /// The vertices that are connected to one, by rising distance. It leaves their distances behind.
    fn layers(&mut self, root: usize, previous: &[usize]) -> Vec<usize> {
        previous.iter().for_each(|&vertex| self.distances[vertex] = usize::MAX);
        self.distances[root] = 0;
        let mut found = vec![root];
        let mut done = 0;
        while let Some(&vertex) = found.get(done) {
            done += 1;
            for &next in &self.neighbours[vertex] {
                if self.distances[next] == usize::MAX {
                    self.distances[next] = self.distances[vertex] + 1;
                    found.push(next);
                }
            }
        }
        found
    }

    /// The part around a vertex, and one of two vertices of it that are far apart. It leaves the distances from the other.
    fn ends(&mut self, member: usize) -> (Vec<usize>, usize) {
        let mut part = self.layers(member, &[]);
        loop {
            let root = part[0];
            let depth = self.distances[part[part.len() - 1]];
            let farthest = part.iter().copied().filter(|&vertex| self.distances[vertex] == depth);
            let end = farthest.min_by_key(|&vertex| self.neighbours[vertex].len()).expect("the last is one");
            part = self.layers(end, &part);
            if self.distances[part[part.len() - 1]] <= depth {
                return (part, root);
            }
        }
    }

    /// Numbering a vertex would now bring one fewer into the front.
    fn favour(&mut self, vertex: usize) {
        if self.statuses[vertex] == Status::Far {
            self.statuses[vertex] = Status::Near;
        }
        if self.statuses[vertex] != Status::Numbered {
            self.priorities[vertex] += self.weight;
            self.queue.push((self.priorities[vertex], Reverse(vertex)));
        }
    }

    fn favour_neighbours(&mut self, vertex: usize) {
        (0..self.neighbours[vertex].len()).for_each(|index| self.favour(self.neighbours[vertex][index]));
    }

    fn number_part(&mut self, member: usize, order: &mut Vec<usize>) {
        let (part, start) = self.ends(member);
        for vertex in part {
            let degree = self.neighbours[vertex].len() as i64;
            self.priorities[vertex] = self.distances[vertex] as i64 - self.weight * (degree + 1);
        }
        self.favour(start);
        while let Some((priority, Reverse(vertex))) = self.queue.pop() {
            if self.statuses[vertex] == Status::Numbered || priority != self.priorities[vertex] {
                continue;
            } else if std::mem::replace(&mut self.statuses[vertex], Status::Numbered) == Status::Near {
                self.favour_neighbours(vertex);
            }
            order.push(vertex);
            for index in 0..self.neighbours[vertex].len() {
                let next = self.neighbours[vertex][index];
                if self.statuses[next] == Status::Near {
                    self.statuses[next] = Status::Front;
                    self.favour(next);
                    self.favour_neighbours(next);
                }
            }
        }
    }
}

/// `weight` says how much a small front counts against the distance to the end.
pub(super) fn order(vertices: usize, edges: &[Vec<u32>], weight: i64) -> Vec<u32> {
    let count = vertices + edges.len();
    let mut neighbours = vec![Vec::new(); count];
    for (own, edge) in (vertices..).zip(edges) {
        for &vertex in edge {
            neighbours[own].push(vertex as usize);
            neighbours[vertex as usize].push(own);
        }
    }
    let mut graph = Graph {
        neighbours,
        distances: vec![usize::MAX; count],
        statuses: vec![Status::Far; count],
        priorities: vec![0; count],
        queue: BinaryHeap::new(),
        weight,
    };
    let mut order = Vec::new();
    for vertex in 0..vertices {
        if graph.statuses[vertex] == Status::Far {
            graph.number_part(vertex, &mut order);
        }
    }
    order.into_iter().filter(|&vertex| vertex < vertices).map(|vertex| vertex as u32).collect()
}
