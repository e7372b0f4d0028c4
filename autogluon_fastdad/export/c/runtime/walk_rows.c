/* The steps of a walk, for a network whose columns interact: each is a whole row of the block. */

static void start_steps(walker *walk) { (void)walk; }

static void update_feature(walker *walk, uint32_t feature) { (void)walk, (void)feature; }

static void add_step(walker *walk) { add_row(walk, walk->workspace->walked_features); }

static void run_steps(walker *walk) { run_rows(walk); }
