//! `--watch`

use std::io::{BufRead, BufReader};
use std::sync::mpsc;
use std::time::Duration;

use crate::project::{FAULTY, Project};

#[test]
fn a_change_is_checked_again() {
    let project = Project::with(&[("a.py", FAULTY)]);
    let mut child = project.command("check --watch --output-format concise").spawn().unwrap();
    let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
    std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap()).ok()));
    let next = || lines.recv_timeout(Duration::from_secs(60)).unwrap_or_default();
    let first = next();
    project.write("a.py", "print(z)\n");
    let second = next();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(first.contains("`total`") && second.contains("`z`"), "{first}\n{second}");
}
