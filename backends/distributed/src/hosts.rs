//! The addresses of the processes, in the order of their numbers.

/// It is the port that programs built on timely use by default.
const FIRST_PORT: usize = 2101;
const MOST_PROCESSES: usize = 1 << 12;

pub fn on_loopback(processes: usize) -> Vec<String> {
    with_ports(vec!["127.0.0.1".to_owned(); processes])
}

/// A process that names no port gets one by its number.
fn with_ports(hosts: Vec<String>) -> Vec<String> {
    let address = |(index, host): (usize, &String)| match host.contains(':') {
        true => host.clone(),
        false => format!("{host}:{}", FIRST_PORT + index),
    };
    hosts.iter().enumerate().map(address).collect()
}

/// Reads a line `HOST:PORT` or `HOST` for each process. An error comes with its line.
pub fn hosts_of_text(text: &str) -> Result<Vec<String>, (usize, String)> {
    let mut hosts = Vec::new();
    let mut lines = Vec::new();
    for (line, entry) in (1..).zip(text.lines()) {
        let entry = entry.split('#').next().unwrap_or_default().trim();
        let is_port = |port: &str| port.parse::<u16>().is_ok_and(|port| port > 0);
        if entry.contains(char::is_whitespace)
            || entry.rsplit_once(':').is_some_and(|(host, port)| host.is_empty() || !is_port(port))
        {
            return Err((line, format!("expected HOST:PORT, and found `{entry}`")));
        } else if hosts.len() == MOST_PROCESSES {
            return Err((line, format!("there are more than {MOST_PROCESSES} processes")));
        } else if !entry.is_empty() {
            hosts.push(entry.to_owned());
            lines.push(line);
        }
    }
    let addresses = with_ports(hosts);
    match (0..addresses.len()).find(|&index| addresses[..index].contains(&addresses[index])) {
        Some(index) => Err((lines[index], format!("two processes have the address {}", addresses[index]))),
        None if addresses.is_empty() => Err((1, "the file names no host".to_owned())),
        None => Ok(addresses),
    }
}

/// Reads a list of nodes such as `n[01-03,7],big` and their numbers of tasks, such as `2(x4),1`.
pub fn hosts_of_slurm(nodes: &str, tasks: &str) -> Option<Vec<String>> {
    let mut depth = 0;
    let is_separator = |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    };
    let nodes = nodes.split(is_separator).map(names).collect::<Option<Vec<_>>>()?.concat();
    let mut nodes = nodes.into_iter();
    let mut hosts = Vec::new();
    for group in tasks.split(',') {
        let (count, times) = group.trim_end_matches(')').split_once("(x").unwrap_or((group, "1"));
        let count = count.parse().ok().filter(|&count| count <= MOST_PROCESSES)?;
        for _ in 0..times.parse().ok()? {
            hosts.extend(std::iter::repeat_n(nodes.next()?, count));
        }
    }
    (nodes.next().is_none() && hosts.len() <= MOST_PROCESSES).then(|| with_ports(hosts))
}

fn names(pattern: &str) -> Option<Vec<String>> {
    let Some((prefix, rest)) = pattern.split_once('[') else { return Some(vec![pattern.to_owned()]) };
    let (ranges, suffix) = rest.split_once(']')?;
    let suffixes = names(suffix)?;
    let mut all = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        for number in first.parse::<u32>().ok()?..=last.parse().ok()? {
            all.extend(suffixes.iter().map(|suffix| format!("{prefix}{number:00$}{suffix}", first.len())));
            (all.len() <= MOST_PROCESSES).then_some(())?;
        }
    }
    Some(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_an_address_for_each_line() {
        let hosts = hosts_of_text("a # first\n\n\tb:9\n[::1]:7\na\n").unwrap();
        assert_eq!(hosts, ["a:2101", "b:9", "[::1]:7", "a:2104"]);
        for (text, line) in [("a\nb:port", 2), ("a b", 1), ("a:2102\n\na", 3), ("# none", 1), (":5", 1)] {
            assert_eq!(hosts_of_text(text).unwrap_err().0, line, "{text}");
        }
    }

    #[test]
    fn slurm_lists_are_written_out() {
        let hosts = hosts_of_slurm("n[09-10],r[1,3]x[2],big", "2,1(x3),2").unwrap().join(" ");
        assert_eq!(hosts, "n09:2101 n09:2102 n10:2103 r1x2:2104 r3x2:2105 big:2106 big:2107");
        for (nodes, tasks) in [("a,b", "1"), ("a", "1(x2)"), ("n[1-", "1"), ("n[0-4000000000]", "1")] {
            assert_eq!(hosts_of_slurm(nodes, tasks), None, "{nodes}");
        }
    }
}
