namespace outer
{
struct Counted {
	long references;
};

struct Named {
	const char *name;
	int hidden_by_derived;
};

struct Shared {
	long in_virtual_base;
};

class Connection : public Counted, public Named
{
      public:
	static int instances;
	struct State;
	Counted &peer;
	int hidden_by_derived;
	State *state;
};

struct Diamond : virtual Shared {
	long own;
};
} // namespace outer

/* Has the name of Connection::State, which this program never defines. */
struct State {
	int unrelated;
} state;

outer::Counted counted;
outer::Connection connection{{}, {}, counted, 0, nullptr};
outer::Diamond diamond;
