/* rocSHMEM's header of build options, such as USE_IPC and USE_GDA. Belfry has one build and chooses
 * its NIC at start-up, so it defines none. */
#pragma once
