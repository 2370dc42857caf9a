//! Compile threads, and results that many askers share.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::JoinHandle;
use std::time::Instant;

use crate::Error;

/// A lock's guard. No lock here is held across code that can leave its data half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, and turns a panic into an error.
pub fn contain<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(Error::Panic(text.unwrap_or("no message").into()))
    })
}

/// Which work goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// A draw has asked for it.
    Draw,
    /// A draw is likely to ask for it.
    Prewarm,
    /// It replaces something that already works.
    Optimize,
}

type Work<T> = Box<dyn FnOnce() -> Result<T, Error> + Send>;

/// Work that is done once, by the first thread that gets to it.
pub(crate) struct Task<T> {
    work: Mutex<Option<Work<T>>>,
    result: OnceLock<Result<T, Error>>,
    finished: Condvar,
    /// The most urgent queue that it has been put in.
    queued: Mutex<Option<Priority>>,
}

impl<T> Task<T> {
    pub fn new(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Arc<Self> {
        let work = Mutex::new(Some(Box::new(work) as Work<T>));
        Arc::new(Self { work, result: OnceLock::new(), finished: Condvar::new(), queued: Mutex::default() })
    }

    /// The result, if the work is done.
    #[inline]
    pub fn peek(&self) -> Option<&Result<T, Error>> {
        self.result.get()
    }

    /// Does the work here, unless another thread has begun it.
    pub fn help(&self) {
        let Some(work) = lock(&self.work).take() else { return };
        self.result.get_or_init(|| contain(work));
        // A waiter holds this lock from its check to its sleep, so it cannot miss the signal.
        let _waiters = lock(&self.work);
        self.finished.notify_all();
    }

    /// The result, computed here or waited for.
    pub fn join(&self) -> Result<&T, Error> {
        self.help();
        self.result.wait().as_ref().map_err(Error::clone)
    }

    /// The result, if another thread has it by `deadline`.
    pub fn wait_until(&self, deadline: Instant) -> Option<&Result<T, Error>> {
        let time = deadline.saturating_duration_since(Instant::now());
        drop(self.finished.wait_timeout_while(lock(&self.work), time, |_| self.peek().is_none()));
        self.peek()
    }
}

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Jobs {
    waiting: [VecDeque<Job>; 3],
    running: usize,
    closed: bool,
}

/// The jobs that wait for a compile thread.
#[derive(Default)]
pub(crate) struct Queue {
    jobs: Mutex<Jobs>,
    added: Condvar,
    drained: Condvar,
}

impl Queue {
    pub fn push(&self, priority: Priority, job: impl FnOnce() + Send + 'static) {
        let mut jobs = lock(&self.jobs);
        if !jobs.closed {
            jobs.waiting[priority as usize].push_back(Box::new(job));
            self.added.notify_one();
        }
    }

    /// Has a compile thread do `task`, unless it is done or already queued as urgently.
    pub fn start<T: Send + Sync + 'static>(&self, priority: Priority, task: &Arc<Task<T>>) {
        let mut queued = lock(&task.queued);
        if task.peek().is_none() && queued.is_none_or(|queued| priority < queued) {
            *queued = Some(priority);
            let task = Arc::clone(task);
            self.push(priority, move || task.help());
        }
    }

    /// The jobs that are waiting or running.
    pub fn len(&self) -> usize {
        let jobs = lock(&self.jobs);
        jobs.running + jobs.waiting.iter().map(VecDeque::len).sum::<usize>()
    }

    /// Waits until no job is waiting or running.
    pub fn drain(&self) {
        let busy = |jobs: &mut Jobs| jobs.running > 0 || jobs.waiting.iter().any(|queue| !queue.is_empty());
        drop(self.drained.wait_while(lock(&self.jobs), busy));
    }

    fn serve(&self) {
        let mut jobs = lock(&self.jobs);
        while !jobs.closed {
            let Some(job) = jobs.waiting.iter_mut().find_map(VecDeque::pop_front) else {
                jobs = self.added.wait(jobs).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            jobs.running += 1;
            drop(jobs);
            if catch_unwind(AssertUnwindSafe(job)).is_err() {
                tracing::error!("a background job panicked");
            }
            jobs = lock(&self.jobs);
            jobs.running -= 1;
            self.drained.notify_all();
        }
    }
}

/// The threads that serve a queue. Dropping them abandons the jobs that have not begun.
pub(crate) struct Workers {
    queue: Arc<Queue>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    /// Drivers' compilers recurse deeply on large shaders.
    const STACK_BYTES: usize = 16 << 20;

    pub fn spawn(queue: &Arc<Queue>, count: usize) -> std::io::Result<Self> {
        let mut workers = Self { queue: Arc::clone(queue), threads: Vec::new() };
        for index in 0..count {
            let queue = Arc::clone(queue);
            let builder = std::thread::Builder::new().name(format!("compile {index}")).stack_size(Self::STACK_BYTES);
            workers.threads.push(builder.spawn(move || queue.serve())?);
        }
        Ok(workers)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        let mut jobs = lock(&self.queue.jobs);
        jobs.closed = true;
        let abandoned = std::mem::take(&mut jobs.waiting);
        drop(jobs);
        drop(abandoned);
        self.queue.added.notify_all();
        for thread in self.threads.drain(..) {
            // A worker catches its jobs' panics, so there is none to pass on.
            thread.join().ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::time::Duration;

    use super::*;

    #[test]
    fn urgent_jobs_go_first() {
        let (queue, order) = (Arc::new(Queue::default()), Arc::new(Mutex::new(Vec::new())));
        for priority in [Priority::Optimize, Priority::Prewarm, Priority::Draw] {
            let order = Arc::clone(&order);
            queue.push(priority, move || lock(&order).push(priority));
        }
        let _workers = Workers::spawn(&queue, 1).unwrap();
        queue.drain();
        assert_eq!(*lock(&order), [Priority::Draw, Priority::Prewarm, Priority::Optimize]);
    }

    #[test]
    fn many_askers_share_one_run() {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        let task = Task::new(|| Ok(RUNS.fetch_add(1, Ordering::Relaxed)));
        assert!(task.wait_until(Instant::now() + Duration::from_millis(1)).is_none());
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| assert_eq!(task.join().ok(), Some(&0))))));
        assert_eq!(RUNS.load(Ordering::Relaxed), 1);
    }

    #[test]
    fn a_panic_becomes_a_remembered_error() {
        let task = Task::<()>::new(|| panic!("broken"));
        assert!(matches!(task.join(), Err(Error::Panic(message)) if &*message == "broken"));
        assert!(matches!(task.peek(), Some(Err(Error::Panic(_)))));
    }
}
