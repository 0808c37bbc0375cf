// What the host tells the unit kernel. A thread waits for each 64 bytes of this that it reads, so
// there are few. copy_args.h says what such a file may hold.

enum { UNIT_AXES = 4, FEW_UNIT_SOURCES = 4, MANY_UNIT_SOURCES = 128 };

// The variant RULES: what the axes may have.
enum { UNITS_WITH_MARGINS, UNITS_LISTED, UNITS_OF_FEW, UNITS_OF_MANY, UNITS_SCATTERED };

// An index plus the offset is the source's, if it is below the reach. If it is not, the source's is
// `slope` times that, plus one of the intercepts.
typedef struct {
  i32 offset;
  u32 reach;
  i32 slope;          // CONSTANT_SLOPE if the margins hold the constant.
  i32 intercepts[2];  // Before the source, and after it.
} margin_args;

enum { CONSTANT_SLOPE = 2 };

typedef struct {
  i64 origin;  // Where index 0 of the whole joined axis would be.
  i32 strides[UNIT_AXES];
} unit_source;

typedef struct {
  i64 destination_origin;
  u32 units;
  u32 numbered;      // Those of the first stripe, or else all.
  u32 number_step;   // From one of a thread's units to the next.
  i32 stripe_width;  // In indices of the last axis.
  u32 rank;
  u32 chosen_axis;  // The one that is joined or listed.
  u32 search_step;  // A quarter of the power of four that holds the sources.
  known_count extents[UNIT_AXES - 1];
} unit_numbering;

typedef struct {
  unit_numbering numbering;
  unit_source sources[1];
  u32 pattern[4];
  margin_args margins[UNIT_AXES];
} margin_unit_args;

typedef struct {
  unit_numbering numbering;
  unit_source sources[1];
  i64 listed_step;
  list_args list;
} listed_unit_args;

// `starts` are on the joined axis. Beyond the last source, no index reaches them.
typedef struct {
  unit_numbering numbering;
  u32 starts[FEW_UNIT_SOURCES];
  unit_source sources[FEW_UNIT_SOURCES];
} few_unit_args;

typedef struct {
  unit_numbering numbering;
  u32 starts[MANY_UNIT_SOURCES + 1];
  u32 unused;
  unit_source sources[MANY_UNIT_SOURCES];
} many_unit_args;

typedef struct {
  i64 source;
  i64 destination;
} layer_origins;

// A scatter, or pages. Along the layers' axis, each index has origins of its own.
typedef struct {
  unit_numbering numbering;
  i32 source_strides[UNIT_AXES];
  i32 destination_strides[UNIT_AXES];
  i64 listed_source_step;
  i64 listed_destination_step;
  u32 layer_axis;           // UNIT_AXES if there is none.
  u32 first_waiting_block;  // locate.h says why.
  list_args source_list;
  list_args destination_list;
  layer_origins layers[MANY_UNIT_SOURCES];
} scattered_unit_args;
