//! Work in child processes, so that a driver's crash or hang costs one job.
//!
//! A job is a line of JSON on a child's standard input, and its answer a marked line on the child's standard output.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Drivers and layers print to standard output too.
const ANSWER_MARK: &str = "gcn2vk answer: ";

/// Why a job has no answer.
#[derive(Debug, thiserror::Error)]
pub enum Lost {
    /// The child ended.
    #[error("the process crashed ({0})")]
    Crashed(ExitStatus),
    /// The child took too long, and was killed.
    #[error("no result within the time limit of {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    /// The child could not be started or understood.
    #[error("cannot run a child process: {0}")]
    Io(#[from] io::Error),
}

/// Some processes that run one command, which must call [`serve`].
pub struct Children<F> {
    /// Makes the command. It is run again after each lost job.
    pub command: F,
    /// How many run at once.
    pub count: usize,
    /// How long one job may take.
    pub time_limit: Duration,
}

impl<F: Fn() -> io::Result<Command> + Sync> Children<F> {
    /// Hands out the jobs in order, and calls `finished` on this thread as each ends. An error from it stops the work.
    pub fn run<J: Serialize + Sync, A: DeserializeOwned + Send, E>(
        &self,
        jobs: &[J],
        mut finished: impl FnMut(&J, Result<A, Lost>) -> Result<(), E>,
    ) -> Result<(), E> {
        let next = AtomicUsize::new(0);
        thread::scope(|scope| {
            let (sender, outcomes) = mpsc::sync_channel(0);
            for _ in 0..self.count.clamp(1, jobs.len().max(1)) {
                let (sender, next) = (sender.clone(), &next);
                scope.spawn(move || {
                    let mut worker = None;
                    while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                        if sender.send((job, self.ask(&mut worker, job))).is_err() {
                            break;
                        }
                    }
                    if let Some(worker) = worker {
                        worker.dismiss(self.time_limit);
                    }
                });
            }
            drop(sender);
            outcomes.into_iter().try_for_each(|(job, outcome)| finished(job, outcome))
        })
    }

    fn ask<A: DeserializeOwned>(&self, idle: &mut Option<Worker>, job: &impl Serialize) -> Result<A, Lost> {
        let mut worker = match idle.take() {
            Some(worker) => worker,
            None => Worker::start((self.command)()?)?,
        };
        let answer = worker.ask(job, self.time_limit)?;
        *idle = Some(worker);
        Ok(answer)
    }
}

/// This program again, with the same arguments and `--child`.
pub fn same_command() -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--child").args(std::env::args_os().skip(1));
    Ok(command)
}

/// Reads a time limit from the command line.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("a time limit is a number of seconds above 0")
}

/// One child. Dropping it kills the process.
struct Worker {
    process: Child,
    answers: Receiver<String>,
}

impl Worker {
    fn start(mut command: Command) -> io::Result<Self> {
        let (output, child_output) = io::pipe()?;
        let process = command.stdin(Stdio::piped()).stdout(child_output).spawn()?;
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                match line.split_once(ANSWER_MARK) {
                    Some((_, answer)) => drop(sender.send(answer.to_owned())),
                    None => eprintln!("{line}"),
                }
            }
        });
        Ok(Self { process, answers })
    }

    fn ask<A: DeserializeOwned>(&mut self, job: &impl Serialize, time_limit: Duration) -> Result<A, Lost> {
        let job = serde_json::to_string(job).map_err(io::Error::from)?;
        if let Some(input) = &mut self.process.stdin {
            // A child that cannot be written to has ended, and the wait below says how.
            writeln!(input, "{job}").ok();
        }
        match self.answers.recv_timeout(time_limit) {
            Ok(answer) => Ok(serde_json::from_str(&answer).map_err(io::Error::from)?),
            Err(RecvTimeoutError::Timeout) => Err(Lost::TimedOut(time_limit)),
            Err(RecvTimeoutError::Disconnected) => Err(Lost::Crashed(self.process.wait()?)),
        }
    }

    /// Gives the child time to write its cache and end.
    fn dismiss(mut self, time_limit: Duration) {
        drop(self.process.stdin.take());
        self.answers.recv_timeout(time_limit).ok();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// The child's side: answers jobs until the parent has no more, or has ended.
pub fn serve<J: DeserializeOwned, A: Serialize>(mut work: impl FnMut(J) -> A) -> io::Result<()> {
    for line in io::stdin().lines() {
        let answer = serde_json::to_string(&work(serde_json::from_str(&line?)?))?;
        writeln!(io::stdout(), "{ANSWER_MARK}{answer}")?;
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_crash_or_a_hang_costs_one_job() {
        let script = r#"while read job; do
            case $job in 2) kill -KILL $$;; 4) read never;; esac; echo noise; echo "gcn2vk answer: ${job}0"
        done"#;
        let command = || {
            let mut command = Command::new("sh");
            command.args(["-c", script]);
            Ok(command)
        };
        let mut outcomes = Vec::new();
        let children = Children { command, count: 2, time_limit: Duration::from_secs(3) };
        let finished = children.run(&[1, 2, 3, 4, 5, 6], |job, outcome: Result<u32, Lost>| {
            outcomes.push((*job, outcome));
            Ok::<(), ()>(())
        });
        outcomes.sort_by_key(|(job, _)| *job);
        let outcomes: Vec<_> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
        assert_eq!(finished, Ok(()));
        assert!(
            matches!(outcomes[..], [Ok(10), Err(Lost::Crashed(_)), Ok(30), Err(Lost::TimedOut(_)), Ok(50), Ok(60)]),
            "{outcomes:?}"
        );
    }
}
