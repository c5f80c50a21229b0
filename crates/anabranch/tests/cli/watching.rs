//! `--watch`

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crate::project::{FAULTY, Project};

const PATIENCE: Duration = Duration::from_secs(60);

/// `x` is unbound unless `halt` never returns.
const USER: &str = "from lib import halt\ndef f(a):\n    if a:\n        x = 1\n    else:\n        halt()\n    return x\n";
const HALTS: &str = "def halt():\n    raise SystemExit\n";
const RETURNS: &str = "def halt():\n    print()\n";

struct Watching {
    child: Child,
    /// The names in the findings of each run.
    runs: Receiver<String>,
}

impl Watching {
    fn start(project: &Project, arguments: &str) -> Self {
        let mut command =
            project.command(&format!("check --watch --output-format json {arguments}"));
        let (mut child, (sender, runs)) = (command.spawn().unwrap(), mpsc::channel());
        let stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            let mut text = String::new();
            for line in stdout.lines() {
                text += &line.unwrap();
                if let Ok(findings) = serde_json::from_str::<Vec<serde_json::Value>>(&text) {
                    let names: Vec<_> =
                        findings.iter().map(|it| it["name"].as_str().unwrap()).collect();
                    _ = sender.send(names.join(" "));
                    text.clear();
                }
            }
        });
        Self { child, runs }
    }

    /// Waits for a run that finds these names, and does `meanwhile` over and over.
    #[track_caller]
    fn finds_despite(&self, names: &str, mut meanwhile: impl FnMut()) {
        let start = Instant::now();
        while !self.runs.recv_timeout(Duration::from_millis(5)).is_ok_and(|it| it == names) {
            assert!(start.elapsed() < PATIENCE, "no run found `{names}`");
            meanwhile();
        }
    }

    #[track_caller]
    fn finds(&self, names: &str) {
        self.finds_despite(names, || {});
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn a_change_is_checked_again_while_other_files_are_busy() {
    for busy in ["app.log", "busy.py"] {
        let project = Project::with(&[("a.py", FAULTY), (busy, "")]);
        let watching = Watching::start(&project, "");
        watching.finds("total");
        project.write("a.py", "print(z)\n");
        watching.finds_despite("z", || project.write(busy, "\n"));
    }
}

#[test]
fn an_import_outside_the_named_paths_is_watched() {
    let project = Project::with(&[("pyproject.toml", ""), ("app/a.py", USER), ("lib.py", RETURNS)]);
    let watching = Watching::start(&project, "app");
    watching.finds("x");
    project.write("lib.py", HALTS);
    watching.finds("");
    std::fs::remove_file(project.path("lib.py")).unwrap();
    watching.finds("x");
    project.write(".venv/lib/python3.12/site-packages/lib/__init__.py", HALTS);
    watching.finds("");
}

#[test]
fn the_baseline_and_a_named_configuration_are_watched() {
    let project = Project::with(&[
        ("app/a.py", "print(z)\n"),
        ("ci/known", ""),
        ("ci/settings", "[tool.anabranch]\n"),
    ]);
    let watching = Watching::start(&project, "app --baseline ci/known --config ci/settings");
    watching.finds("z");
    project.run("check app --baseline ci/known --update-baseline");
    watching.finds("");
    project.write("app/a.py", "print(y, w)\n");
    watching.finds("y w");
    project.write("ci/settings", "[tool.anabranch]\nbuiltins = ['y']\n");
    watching.finds("w");
}

#[test]
fn folders_may_go_and_come_back() {
    let project = Project::with(&[("app/a.py", "print(y)\n"), ("app/v1.0/b.py", "print(z)\n")]);
    let watching = Watching::start(&project, "app");
    watching.finds("y z");
    std::fs::rename(project.path("app/v1.0"), project.path("gone")).unwrap();
    watching.finds("y");
    std::fs::remove_dir_all(project.path("app")).unwrap();
    watching.finds("");
    for name in ["v", "w"] {
        project.write("app/a.py", format!("print({name})\n"));
        watching.finds(name);
    }
}

#[test]
fn a_named_file_is_watched_although_it_is_excluded() {
    let project = Project::with(&[
        ("pyproject.toml", "[tool.anabranch]\nexclude = ['a.py']\n"),
        ("a.py", FAULTY),
    ]);
    let watching = Watching::start(&project, "a.py");
    watching.finds("total");
    project.write("a.py", "print(z)\n");
    watching.finds("z");
}
