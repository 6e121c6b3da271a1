/* Passes a NULL id to the librdmacm call that its argument names. It is linked statically and stripped. */
#include <rdma/rdma_cma.h>
#include <string.h>
#include <unistd.h>

struct link {
	void *owner;
	const int *descriptor;
};

static struct rdma_cm_id *volatile id;
static struct link *volatile own_link;

/* The look-alike: it finds its descriptor as librdmacm does, but writes a message of its own. */
static __attribute__((noinline)) int greet(const struct link *link)
{
	uint32_t message[4] = {99, 8};

	return write(*link->descriptor, message, sizeof(message)) < 0;
}

#define TRY(call, ...)                                                                                                 \
	if (strcmp(argv[1], #call) == 0)                                                                               \
	_exit(call(__VA_ARGS__) != 0)

int main(int argc, char **argv)
{
	struct sockaddr_in place = {.sin_family = AF_INET};
	struct sockaddr *address = (void *)&place;
	struct rdma_conn_param parameters = {0};

	if (argc < 2)
		return 2;
	TRY(rdma_bind_addr, id, address);
	TRY(rdma_resolve_addr, id, NULL, address, 1);
	TRY(rdma_resolve_route, id, 1);
	TRY(rdma_connect, id, &parameters);
	TRY(rdma_notify, id, IBV_EVENT_COMM_EST);
	TRY(rdma_set_option, id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &argc, 1);
	TRY(greet, own_link);
	return 2;
}
