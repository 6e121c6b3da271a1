/*
 * A live object is damaged, and no thread is touching it. The call that met the damage may have returned an error, and
 * left another thread waiting. The remains of a destroyed object look damaged too, so something has to show that this
 * one is still live.
 */
#include "analyzers/libraries/rdmacm/rdmacm.h"
#include "analyzers/libraries/waiting/waiters.h"
#include "analyzers/rules/failure.h"
#include "analyzers/rules/hang.h"
#include "analyzers/rules/overflow.h"
#include "base/search_limits.h"

#define MAX_FINDINGS 4
/* Each costs a pass over the store. */
#define MAX_EXAMINED 64

struct audit {
	struct process *process;
	const struct store *store;
	struct findings *findings;
	enum finding_role role;
};

static bool is_surely_live(const struct entry *entry)
{
	return entry_is_usable(entry) && entry->grade == CONFIRMED && entry_liveness(entry) == CONFIRMED;
}

/* libibverbs refuses to destroy what another of its objects uses. That does not hold for a context or a device. */
static const struct entry *live_user_of(struct process *process, const struct entry *used)
{
	if (!type_origin(used->type))
		return NULL;

	struct entries users = users_of(process, used);

	EACH (user, &users)
		if (is_surely_live(*user))
			return *user;
	return NULL;
}

/* A thread that is inside a call on the object has a finding of its own, which says more. */
static const struct suspect *suspect_near(struct process *process, uint64_t address)
{
	EACH (suspect, suspects_of(process)) {
		const struct step *holder = suspect_holder(suspect);

		if (suspect->object->address == address || (holder && holder->object->address == address))
			return suspect;
	}
	return NULL;
}

static struct finding *add_finding(struct audit *audit, const struct entry *entry)
{
	struct process *process = audit->process;
	struct finding *finding = finding_add(process->arena, audit->findings, LIKELY, audit->role);

	finding->about = suspect_near(process, entry->address);
	finding_set_object(finding, entry->type, entry->address);
	finding->title = PHRASE(process->arena, "{type} overwritten", as_type(entry->type));
	ADD_SUMMARY(process, finding, "The {type} at {address} is damaged. No thread is seen in a call on it.",
	            as_type(entry->type), as_address(entry->address));
	if (audit->role == ROLE_BESIDE)
		ADD_EVIDENCE(process, finding, "This is not shown to be what stopped the program.");
	return finding;
}

static void advise_watching(struct process *process, struct finding *finding)
{
	ADD_ADVICE(process, finding,
	           "Run under AddressSanitizer, or set a watchpoint on the {type} once {creator} has returned it.",
	           as_type(finding->type), as_word(finding->type->creator));
}

static void check_members(struct audit *audit, const struct entry *entry)
{
	struct process *process = audit->process;
	const struct entry *user = live_user_of(process, entry);
	const struct object *object = object_examine(process, entry->type, entry->address, NULL);
	bool was_overrun = object->has_block && object->block.header_damaged;

	if (object->defects.count == 0 || (!user && !was_overrun))
		return;

	const struct defect *defect = object->defects.items;
	struct finding *finding = add_finding(audit, entry);

	ADD_EVIDENCE(process, finding, "Its member {member} is {value}, and should be {}.", as_word(defect->member),
	             as_address(defect->value), as_phrase(defect->expected));
	if (user)
		ADD_EVIDENCE(process, finding, "It was not {}: the {user_type} at {user} still uses it.",
		             as_word(entry->type->destroyed), as_type(user->type), as_address(user->address));
	/* Such an allocator leaves a freed block as it was, so the user may be the remains of one too. */
	if (object->has_block && object->block.is_headerless)
		finding_limit(finding, POSSIBLE);
	if (!was_overrun || !overflow_describe(process, finding, &object->block))
		advise_watching(process, finding);
}

/* rdma_disconnect() then fails, and the event that the program waits for never comes. */
static void check_device_of_id(struct audit *audit, const struct entry *id)
{
	struct process *process = audit->process;
	uint64_t device;
	uint64_t qp;

	if (!entry_read(process, id, "verbs", &device) || device || !entry_read(process, id, "qp", &qp))
		return;
	if (!is_surely_live(entry_at(audit->store, &ibv_qp_type, qp)))
		return;

	struct finding *finding = add_finding(audit, id);

	ADD_EVIDENCE(process, finding,
	             "Its member verbs is NULL, though it has the ibv_qp at {qp}. An id gets a QP only once it has a "
	             "device, and librdmacm never clears that.",
	             as_address(qp));
	advise_watching(process, finding);
}

/* The store takes an object for sound whose only defect is a NULL, and then finds no root for it. */
static bool may_be_damaged(const struct entry *entry)
{
	if (library_of_type(entry->type) != &verbs_library)
		return entry->state == ENTRY_DAMAGED && entry->type == &rdma_cm_id_type;
	if (entry->state == ENTRY_DAMAGED)
		return true;
	return entry_is_usable(entry) && type_origin(entry->type) && !entry->root;
}

static void check(const struct inquiry *inquiry, struct findings *findings)
{
	struct process *process = inquiry->process;
	struct audit audit = {.process = process, .findings = findings, .role = ROLE_BESIDE};
	enum budget budget = BUDGET_GLANCE;
	size_t examined = 0;

	if (!verbs_are_present(process))
		return;
	if (process_may_be_waiting(process)) {
		budget = BUDGET_VERDICT;
		audit.role = hang_role(process);
	}
	audit.store = store_of(process, budget);
	EACH (entry, &audit.store->entries) {
		if (may_be_damaged(*entry) && ++examined <= MAX_EXAMINED)
			check_members(&audit, *entry);
		if (entry_is_usable_as(*entry, &rdma_cm_id_type))
			check_device_of_id(&audit, *entry);
	}
	if (examined > MAX_EXAMINED)
		search_limit_note(process->dump->gaps,
		                  PHRASE(process->arena, "Too many objects look damaged to examine them all."));
}

const struct rule object_audit_rule = {
	.class = "overwritten",
	.place_is_chance = true,
	.check = check,
	.most_findings = MAX_FINDINGS,
};
