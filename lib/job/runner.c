#include "job/runner.h"

#include "base/diag.h"
#include "base/words.h"
#include "job/cache.h"
#include "job/jobserver.h"
#include "job/machine.h"
#include "state/settings.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRESS_AFTER 2.0 /* seconds */

/* A job under way. */
struct task {
	struct job *listed; /* the one in the list, which others wait for */
	struct job *job;    /* that one, or its fallback */
	pid_t pid;
	int out, err;
	double started;
};

struct runner {
	const struct jobs *jobs;
	struct job ***order; /* points into the list, the largest job first */
	size_t first_waiting;
	size_t heavy, heavy_done; /* the jobs that state their memory; the others take no time */
	VEC(struct task) running;
	const struct job *failed;

	size_t limit;
	bool needs_tokens;
	uint64_t memory;
};

int job_show(const struct job *job)
{
	if (!job)
		return 0;
	diag_progress(NULL);
	fputs(job->out, stdout);
	fputs(job->err, stderr);
	return job->status;
}

static void start(struct runner *runner, struct job *listed, struct job *job);

/* `ok` is false if a step of our own failed, which has been reported. */
static void finish(struct runner *runner, const struct task *task, bool ok)
{
	struct job *job = task->job;

	job->started = task->started;
	job->ended = machine_clock();
	if (job->status && job->fallback && !runner->failed) {
		explain("%s failed, and its fallback follows; it said:\n%s", job->title, job->err);
		start(runner, task->listed, job->fallback);
		return;
	}
	job->out = job_message(job, job->out);
	job->err = job_message(job, job->err);
	if (!ok && !job->status)
		job->status = EXIT_FAILURE;
	if (!job->status)
		job_show(job);
	explain("%s: %.3f s", job->title, job->ended - job->started);

	/* The first failure is the one to read: the other archs mostly say the same. */
	if (job->status && !runner->failed)
		runner->failed = job;
	task->listed->state = job->status ? JOB_FAILED : JOB_DONE;
	runner->heavy_done += task->listed->memory > 0;
}

static bool spawn(const struct runner *runner, struct task *task)
{
	const struct job *job = task->job;

	if (runner->jobs->echo)
		fprintf(stderr, "#$ %s\n", words_show(&job->command.argv));
	explain("running %s", words_show(&job->command.argv));
	if (!job->streams &&
	    ((task->out = proc_open_log()) < 0 || (task->err = proc_open_log()) < 0))
		return false;
	return (task->pid = proc_spawn(&job->command, task->out, task->err)) >= 0;
}

static void start(struct runner *runner, struct job *listed, struct job *job)
{
	struct task task = {
		.listed = listed, .job = job, .out = -1, .err = -1, .started = machine_clock()
	};

	job->out = job->err = "";
	listed->state = job->wanted && !job->wanted(job) ? JOB_SKIPPED : JOB_RUNNING;
	if (listed->state == JOB_SKIPPED)
		return;
	if (job->action)
		finish(runner, &task, job->action(job));
	else if (job_recall(job, job->key = job_key(job)))
		finish(runner, &task, true);
	else if (job_stage_inputs(job) && spawn(runner, &task))
		vec_push(&runner->running, task);
	else
		finish(runner, &task, false);
}

/* Finishes one task that has ended. Returns false if none has. */
static bool reap(struct runner *runner, int wait_flags)
{
	vec_each (task, &runner->running) {
		struct job *job = task.job;
		int status = 0;
		pid_t ended = waitpid(task.pid, &status, wait_flags);

		if (!ended || (ended < 0 && errno == EINTR))
			continue;
		runner->running.items[task_at] = runner->running.items[--runner->running.len];
		if (task.out >= 0) {
			job->out = proc_read_log(task.out);
			job->err = proc_read_log(task.err);
		}
		job->status = ended < 0 ? EXIT_FAILURE : proc_status(&job->command, status);
		finish(runner, &task, !job->status && job_collect(job, job->key));
		return true;
	}
	return false;
}

static bool is_ready(const struct job *job)
{
	vec_each (need, &job->needs)
		if (need->state != JOB_DONE && need->state != JOB_SKIPPED)
			return false;
	return job->state == JOB_WAITING;
}

/* Whether the job can run beside those that are running, given a token. */
static bool has_room(const struct runner *runner, const struct job *job)
{
	uint64_t memory = job->memory;

	vec_each (task, &runner->running) {
		if (job->streams || task.job->streams)
			return false;
		memory += task.listed->memory;
	}
	return !runner->running.len ||
	       (runner->running.len < runner->limit && memory <= runner->memory);
}

/* The job to start next, or NULL if it has to wait or there is none. */
static struct job *next_job(struct runner *runner)
{
	size_t count = runner->failed ? 0 : runner->jobs->list.len;

	while (runner->first_waiting < count &&
	       (*runner->order[runner->first_waiting])->state != JOB_WAITING)
		runner->first_waiting++;
	for (size_t i = runner->first_waiting; i < count; i++)
		if (is_ready(*runner->order[i]))
			return has_room(runner, *runner->order[i]) ? *runner->order[i] : NULL;
	return NULL;
}

static bool has_token(const struct runner *runner)
{
	return !runner->needs_tokens || jobserver_held() >= runner->running.len || jobserver_take();
}

/* "[1/4] 12 s: device link for sm_90, sm_80" */
static void show_progress(const struct runner *runner, double seconds)
{
	struct args titles = { 0 };
	const char *first = runner->running.items[0].job->title, *last_word = strrchr(first, ' ');
	const char *lead = str_copy(first, last_word ? (size_t)(last_word + 1 - first) : 0);

	vec_each (task, &runner->running) {
		const char *rest = task_at ? str_after(task.job->title, lead) : NULL;

		args_add(&titles, rest ? rest : task.job->title);
	}
	diag_progress(str_format("[%zu/%zu] %.0f s: %s", runner->heavy_done, runner->heavy, seconds,
	                         args_join(&titles, ", ")));
}

static void on_child(int number)
{
	(void)number; /* it only has to interrupt ppoll */
}

/* Sleeps until a task ends, a token that we could use is free, or a second has passed. */
static void wait_for_news(struct runner *runner)
{
	struct pollfd token = { .fd = runner->needs_tokens && next_job(runner) ? jobserver_fd()
		                                                               : -1,
		                .events = POLLIN };
	sigset_t child, saved, open;
	siginfo_t ended = { 0 };

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, &saved);
	signal(SIGCHLD, on_child);
	open = saved;
	sigdelset(&open, SIGCHLD);

	vec_each (task, &runner->running)
		if (!ended.si_pid)
			waitid(P_PID, (id_t)task.pid, &ended, WEXITED | WNOHANG | WNOWAIT);
	if (!ended.si_pid)
		ppoll(&token, 1, &(struct timespec){ .tv_sec = 1 }, &open);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_SETMASK, &saved, NULL);
}

static void choose_limits(struct runner *runner)
{
	enum jobserver_state server = jobserver_connect();
	const char *source = "the usable cores";

	runner->memory = machine_free_memory();
	if (settings.jobs) {
		runner->limit = settings.jobs;
		source = "the jobs setting";
	} else if (server == JOBSERVER_CLOSED) {
		source = "make, which gave this rule no tokens; use -j, and mark the rule with +";
	} else if (server == JOBSERVER_OPEN) {
		runner->limit = runner->heavy;
		runner->needs_tokens = true;
		source = "the jobserver's tokens";
	} else {
		runner->limit = machine_cores();
	}
	if (runner->jobs->limit && runner->jobs->limit < runner->limit) {
		runner->limit = runner->jobs->limit;
		source = "the line";
	}
	explain("up to %zu jobs at once, within %s of memory, going by %s", runner->limit,
	        str_size(runner->memory), source);
}

/* The largest takes longest, and should not run alone at the end. Ties keep their order. */
static int largest_first(const void *a, const void *b)
{
	struct job **x = *(struct job * *const *)a, **y = *(struct job * *const *)b;

	if ((*x)->memory != (*y)->memory)
		return (*x)->memory > (*y)->memory ? -1 : 1;
	return (x > y) - (x < y);
}

const struct job *jobs_run(const struct jobs *jobs)
{
	struct runner runner = { .jobs = jobs,
		                 .order = arena_array(jobs->list.len + 1, sizeof(void *)),
		                 .limit = 1 };
	double began = machine_clock();

	vec_each (job, &jobs->list) {
		runner.order[job_at] = &jobs->list.items[job_at];
		runner.heavy += job->memory > 0 && job->state == JOB_WAITING;
		if (job->state == JOB_FAILED && !runner.failed)
			runner.failed = job;
	}
	qsort(runner.order, jobs->list.len, sizeof(void *), largest_first);
	if (runner.heavy > 1)
		choose_limits(&runner);
	for (;;) {
		for (struct job *job; (job = next_job(&runner)) && has_token(&runner);)
			start(&runner, job, job);
		jobserver_keep(runner.running.len ? runner.running.len - 1 : 0);
		if (!runner.running.len)
			break;
		if (reap(&runner, runner.heavy ? WNOHANG : 0))
			continue;
		if (machine_clock() - began > PROGRESS_AFTER)
			show_progress(&runner, machine_clock() - began);
		wait_for_news(&runner);
	}
	diag_progress(NULL);
	return runner.failed;
}

static void print_job(const struct job *job, const char *condition)
{
	printf("# %s%s\n", condition, job->title);
	if (job->command.argv.len)
		puts(words_show(&job->command.argv));
	if (job->fallback)
		print_job(job->fallback, "if that fails: ");
}

const struct job *jobs_run_or_print(const struct jobs *jobs)
{
	if (!settings.dry_run)
		return jobs_run(jobs);
	vec_each (job, &jobs->list)
		print_job(job, "");
	return NULL;
}

int step_aside(const struct command *command)
{
	if (settings.dry_run)
		return puts(words_show(&command->argv)) < 0;
	explain("running %s", words_show(&command->argv));
	cache_close();
	return proc_replace(command);
}
