// A status is a ticket and a fault's site. It is null where nothing can fault.
#define STATUS_PARAMS global uint *status, uint ticket, \
    global const uint *input_a, uint ticket_a, global const uint *input_b, uint ticket_b
#define STATUS_ARGS status, ticket, input_a, ticket_a, input_b, ticket_b

void report_fault(global uint *status, uint ticket, uint site)
{
    status[0] = ticket;
    status[1] = site;
}

bool an_input_faulted(STATUS_PARAMS)
{
    if (!input_a)
        return false;
    if (input_a[0] == ticket_a)
        report_fault(status, ticket, input_a[1]);
    else if (input_b && input_b[0] == ticket_b)
        report_fault(status, ticket, input_b[1]);
    else
        return false;
    return true;
}
