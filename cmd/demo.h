/* --demo: the simulation, in this process, behind a launcher that pretends to restart it. */
#ifndef CMD_DEMO_H
#define CMD_DEMO_H

#include "launch/launcher.h"
#include "options.h"

/* It is running already, at the launcher's url. The plan's scenarios must outlive it. */
struct launcher *demo_start(struct loop *loop, const struct options *o, const struct plan *plan,
                            struct error *err);

#endif
