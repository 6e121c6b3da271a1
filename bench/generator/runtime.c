#include "bench/generator/runtime.h"

#include <semaphore.h>
#include <stdio.h>
#include <time.h>

#define PATIENCE_SECONDS 8
#define KEPT_BLOCKS 64
#define NEIGHBOUR_REACH 96
#define MAX_NEIGHBOURS 2000

char payload[256];
int rounds = 1;

static char *neighbour;
static size_t neighbour_size;
static sem_t finished;

static struct errand {
	void *(*run)(void *);
	void *argument;
	int stays;
} errand;

void expect(const char *class_name, const char *type, const void *address)
{
	struct sigevent quit = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGQUIT};
	timer_t watchdog;

	/* A fault may hang the program instead of killing it. */
	REQUIRE(!timer_create(CLOCK_MONOTONIC, &quit, &watchdog));
	REQUIRE(!timer_settime(watchdog, 0, &(struct itimerspec){.it_value.tv_sec = PATIENCE_SECONDS}, NULL));
	signal(SIGQUIT, SIG_DFL);
	TRUTH(.verdict = class_name, .object = {type, address});
}

void *launder(void *pointer)
{
	__asm__ volatile("" : "+r"(pointer) : : "memory");
	return pointer;
}

void note(const char *what, long value)
{
	char line[64];

	snprintf(line, sizeof(line), "%s %ld", what, value);
	launder(line);
}

void churn(unsigned int steps)
{
	static void *kept[KEPT_BLOCKS];
	static unsigned int seed = 1;

	while (steps--) {
		void **slot = &kept[rand_r(&seed) % KEPT_BLOCKS];
		size_t size = 8 + (size_t)rand_r(&seed) % ((size_t)16 << rand_r(&seed) % 9);

		free(*slot);
		*slot = rand_r(&seed) % 4 ? memset(malloc(size), rand_r(&seed) % 128, size) : NULL;
	}
}

static void *poll_forever(void *endpoint)
{
	while (endpoint_poll(endpoint) >= 0)
		usleep(200);
	return NULL;
}

void start_bystanders(unsigned int count)
{
	if (count > 2)
		start_healthy_workers();
	for (unsigned int i = 0; i < count % 3; i++)
		start_thread(poll_forever, endpoint_open());
}

static void *run_errand(void *unused)
{
	struct errand own = errand;

	own.run(own.argument);
	sem_post(&finished);
	if (own.stays)
		sleep_forever();
	return unused;
}

void run_on_thread(void *(*run)(void *), void *argument, int stays)
{
	errand = (struct errand){run, argument, stays};

	pthread_t thread = start_thread(run_errand, NULL);

	sem_wait(&finished);
	if (!stays)
		pthread_join(thread, NULL);
}

static void exit_handler(void)
{
	run_errand(NULL);
}

static void *leave(void *unused)
{
	(void)unused;
	exit(0);
}

void run_during_exit(void *(*run)(void *), void *argument)
{
	errand = (struct errand){run, argument, 1};
	atexit(exit_handler);
	start_thread(leave, NULL);
	sem_wait(&finished);
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void *lock_backwards(void *unused)
{
	pthread_mutex_lock(&locks[1]);
	sem_post(&finished);
	pthread_mutex_lock(&locks[0]);
	return unused;
}

void lock_in_both_orders(void)
{
	pthread_mutex_lock(&locks[0]);
	start_thread(lock_backwards, NULL);
	sem_wait(&finished);
	pthread_mutex_lock(&locks[1]);
}

void *recurse(void *argument)
{
	char frame[200];

	return rounds ? launder(recurse(launder(frame))) : argument;
}

void make_neighbour(size_t size)
{
	static int tries;

	REQUIRE(tries++ < MAX_NEIGHBOURS);
	neighbour_size = size;
	neighbour = malloc(size);
}

bool follows_neighbour(const void *object)
{
	return (uintptr_t)object - (uintptr_t)neighbour - neighbour_size < NEIGHBOUR_REACH;
}

void overflow_into(void *object, size_t reach, int filling)
{
	static const char text[] = "GET /volumes/17/blocks?offset=4096&length=512 ";
	size_t length = (size_t)((char *)object - neighbour) + reach;

	for (size_t i = 0; i < length; i++)
		neighbour[i] = (char)(filling == 0   ? text[i % (sizeof(text) - 1)]
		                      : filling == 1 ? 0xa5
		                      : i % 4        ? 0
		                                     : (int)i / 4);
}

struct ibv_ah_attr *route(void)
{
	static struct ibv_ah_attr attributes = {
		.is_global = 1, .port_num = 1, .grh = {.hop_limit = 1, .dgid.raw = {0xfe, 0x80}}};

	return &attributes;
}

struct ibv_srq *make_srq(struct ibv_pd *pd)
{
	return ibv_create_srq(pd, &(struct ibv_srq_init_attr){.attr = {.max_wr = QUEUE_DEPTH, .max_sge = 1}});
}

struct rdma_cm_id *make_id(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id;

	return rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) ? NULL : id;
}
