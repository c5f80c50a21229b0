//! A folder of files to run the command in.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// `total` on line 4, from column 12, is possibly unbound.
pub(crate) const FAULTY: &str =
    "def f(items):\n    if items:\n        total = items\n    return total\n";

/// The same as a hint, since it needs a loop to run zero times.
pub(crate) const DOUBTFUL: &str =
    "def f(items):\n    for item in items:\n        total = item\n    return total\n";

pub(crate) struct Project(tempfile::TempDir);

#[derive(Debug, PartialEq)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    /// `arguments` are separated by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_anabranch"));
        command.args(arguments.split_whitespace()).current_dir(self.path("")).env("NO_COLOR", "1");
        command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        self.run_on(arguments, "")
    }

    pub(crate) fn run_on(&self, arguments: &str, stdin: &str) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        Run {
            status: output.status.code().expect("the command was not killed"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// One field of each finding of `check`, separated by spaces.
    pub(crate) fn found(&self, arguments: &str, field: &str) -> String {
        let run = self.run(&format!("check --output-format json {arguments}"));
        assert!(run.status < 2, "{run:?}");
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let findings = run.json();
        let fields: Vec<_> = findings.as_array().unwrap().iter().map(|f| text(&f[field])).collect();
        fields.join(" ")
    }
}

impl Run {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The run ended with status 2, and said all of this on standard error.
    #[track_caller]
    pub(crate) fn assert_refused(&self, expected: &[&str]) {
        assert_eq!(self.status, 2, "{self:?}");
        assert!(expected.iter().all(|part| self.stderr.contains(part)), "{self:?}");
    }
}
