/* libibumad. It keeps no objects: a port is a descriptor, and a MAD's buffer is the program's own memory. */
#include "analyzers/objects/family.h"
#include "base/list.h"

static const struct object_type types[] = {
	{"ib_user_mad", "freed", "umad_alloc", .is_plain = true},
};

#define ON_PORT .takes_port = true
#define ON_BUFFER .arguments = {"ib_user_mad"}

static const struct api apis[] = {
	{"umad_init", .role = API_USES},
	{"umad_done", .role = API_DESTROYS},
	{"umad_get_cas_names", .role = API_USES},
	{"umad_get_ca_portguids", .role = API_USES},
	{"umad_get_ca_device_list", .role = API_USES},
	{"umad_sort_ca_device_list", .role = API_USES},
	{"umad_free_ca_device_list", .role = API_USES},
	{"umad_get_ca", .role = API_USES},
	{"umad_release_ca", .role = API_USES},
	{"umad_get_port", .role = API_USES},
	{"umad_release_port", .role = API_USES},
	{"umad_get_issm_path", .role = API_USES},

	{"umad_open_port", .role = API_CREATES},
	{"umad_close_port", API_DESTROYS, ON_PORT},
	{"umad_get_fd", API_USES, ON_PORT},
	{"umad_register", API_CREATES, ON_PORT},
	{"umad_register2", API_CREATES, ON_PORT},
	{"umad_register_oui", API_CREATES, ON_PORT},
	{"umad_unregister", API_DESTROYS, ON_PORT},
	{"umad_send", API_USES, {NULL, NULL, "ib_user_mad"}, ON_PORT},
	{"umad_recv", API_USES, {NULL, "ib_user_mad"}, ON_PORT, .awaits = "a MAD"},
	{"umad_poll", API_USES, ON_PORT, .awaits = "a MAD"},

	{"umad_alloc", API_CREATES, .result = "ib_user_mad"},
	{"umad_free", API_DESTROYS, ON_BUFFER},
	{"umad_get_mad", API_USES, ON_BUFFER},
	{"umad_get_mad_addr", API_USES, ON_BUFFER},
	{"umad_status", API_USES, ON_BUFFER},
	{"umad_set_addr", API_USES, ON_BUFFER},
	{"umad_set_addr_net", API_USES, ON_BUFFER},
	{"umad_set_grh", API_USES, ON_BUFFER},
	{"umad_set_grh_net", API_USES, ON_BUFFER},
	{"umad_set_pkey", API_USES, ON_BUFFER},
	{"umad_get_pkey", API_USES, ON_BUFFER},
	{"umad_dump", API_USES, ON_BUFFER},
};

static const char *const modules[] = {"libibumad", NULL};

const struct family umad_family = {types, ARRAY_COUNT(types), apis, ARRAY_COUNT(apis), .modules = modules};
